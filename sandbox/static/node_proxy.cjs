// Loaded into each Node process under sandbox-runtime, where the gateway's proxy is the only way out.
// Node honours proxy variables from 22.21 and 24.5. Before those, this sends `fetch` and `https` through the proxy.
"use strict";

if (!process.allowedNodeEnvironmentFlags.has("--use-env-proxy") && process.env.HTTPS_PROXY) {
  const http = require("http");
  const https = require("https");
  const { isIP } = require("net");
  const tls = require("tls");
  const proxy = new URL(process.env.HTTPS_PROXY);

  // `secure` is the options for TLS, or false for a plain connection.
  const tunnel = (host, port, secure, done) => {
    const path = `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
    const request = http.request({ host: proxy.hostname, port: proxy.port, method: "CONNECT", path, agent: false });
    request.once("error", done).end();
    request.once("connect", ({ statusCode }, socket) => {
      if (statusCode !== 200) {
        socket.destroy();
        return done(new Error(`The sandbox's proxy refused ${path} with status ${statusCode}.`));
      }
      done(null, secure ? tls.connect({ servername: isIP(host) ? "" : host, ...secure, host, socket }) : socket);
    });
  };

  https.globalAgent.createConnection = (options, done) => tunnel(options.host, options.port, options, done);

  if (globalThis.Headers) {
    // Node does not export the class behind `fetch`. It makes one instance when any part of `fetch` is first used.
    new Headers();
    const dispatcher = Symbol.for("undici.globalDispatcher.1");
    globalThis[dispatcher] = new globalThis[dispatcher].constructor({
      connect({ hostname, port, protocol }, done) {
        const isSecure = protocol === "https:";
        tunnel(hostname.replace(/^\[|\]$/g, ""), port || (isSecure ? 443 : 80), isSecure && {}, done);
      },
    });
  }
}
