// The Activity page's days are the viewer's own, so its address carries the browser's time zone.
"use strict";

{
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const withZone = (href) => {
    const address = new URL(href);
    address.searchParams.set("zone", zone);
    return address.href;
  };
  const asked = new URLSearchParams(location.search);
  if ((asked.get("since") || asked.get("until")) && !asked.get("zone")) location.replace(withZone(location.href));
  document.querySelector('.filters [name="zone"]').value = zone;
  document.querySelectorAll(".questions a").forEach((link) => (link.href = withZone(link.href)));

  // On a phone, filters that are not in use would push the calls off the screen.
  if (matchMedia("(max-width: 40rem)").matches) document.querySelector(".filters [data-optional]")?.removeAttribute("open");
}
