# The server hands names to kubectl as arguments, so one that starts with `-` would be an option.
# A change to a cluster starts or stops programs there, so most are `execute`.
packages: [mcp-server-kubernetes]
images: [flux159/mcp-server-kubernetes, mcp/kubernetes]
needs:
  read: [~/.kube]
  secrets: {K8S_TOKEN: [], KUBECONFIG_YAML: [], KUBECONFIG_JSON: []}
  note: It can read your kubeconfig but not change it, so name a `context` in a call instead of switching.
reads: [kubectl_reconnect, list_api_resources, ping]
tools:
  kubectl_get:
    effect: read
    says: Get {resourceType} from the cluster
    arguments:
      {resourceType: &name {role: plain, never: '^\s*-'}, name: *name, namespace: plain, output: plain,
       allNamespaces: plain, labelSelector: plain, fieldSelector: plain, sortBy: plain, context: plain}
    cases:
      - &secrets {when: {resourceType: {regex: '(?i)(^|,)\s*secret'}},
         effect: credential, says: "Read the cluster's secrets"}
  kubectl_describe:
    effect: read
    says: Describe {resourceType} {name}
    arguments: {resourceType: *name, name: *name, namespace: plain, context: plain, allNamespaces: plain}
    cases: [*secrets]
  kubectl_logs:
    effect: read
    says: Read the logs of {resourceType} {name}
    arguments:
      {resourceType: *name, name: *name, namespace: plain, container: *name, tail: plain, since: plain,
       sinceTime: plain, timestamps: plain, previous: plain, follow: plain, labelSelector: plain, context: plain}
  explain_resource:
    effect: read
    says: Look up the fields of {resource}
    arguments: {resource: *name, apiVersion: plain, recursive: plain, context: plain, output: plain}
  kubectl_context:
    effect: read
    says: Look at the kubeconfig's contexts
    arguments: {name: *name, showCurrent: plain, detailed: plain, output: plain}
    by: operation
    variants:
      list: read
      get: read
      set: {effect: execute, says: "Make {name} the cluster that later commands reach"}
  kubectl_rollout:
    effect: read
    says: Rollout {subCommand} of {resourceType} {name}
    arguments:
      {resourceType: *name, name: *name, namespace: plain, revision: plain, toRevision: plain, timeout: plain,
       watch: plain, context: plain}
    by: subCommand
    variants: {history: read, status: read, pause: execute, resume: execute, restart: execute, undo: execute}
  kubectl_apply:
    effect: execute
    dry_run: dryRun
    says: Apply a manifest to the cluster
    arguments:
      {manifest: content, filename: &file {role: path, access: read}, namespace: plain, dryRun: plain, force: plain,
       context: plain}
  kubectl_create:
    effect: execute
    dry_run: dryRun
    says: Create {resourceType} {name} in the cluster
    arguments:
      {dryRun: plain, output: plain, validate: plain, manifest: content, filename: *file, resourceType: *name,
       name: *name, namespace: plain, fromLiteral: content, fromFile: content, fromFileContent: content,
       secretType: plain, serviceType: plain, tcpPort: content, image: content, replicas: plain, port: plain,
       schedule: content, suspend: plain, command: content, labels: content, annotations: content, context: plain}
  kubectl_patch:
    effect: execute
    dry_run: dryRun
    says: Patch {resourceType} {name}
    arguments:
      {resourceType: *name, name: *name, namespace: plain, patchType: plain, patchData: content, patchFile: *file,
       dryRun: plain, context: plain}
  kubectl_scale:
    effect: execute
    says: Scale {name} to {replicas} replicas
    arguments: {name: *name, namespace: plain, replicas: plain, resourceType: *name, context: plain}
  kubectl_delete:
    effect: destroy
    says: Delete {resourceType} {name} from the cluster
    arguments:
      {resourceType: *name, name: *name, namespace: plain, labelSelector: plain, manifest: content, filename: *file,
       allNamespaces: plain, force: plain, gracePeriodSeconds: plain, context: plain}
  cleanup:
    effect: destroy
    says: Delete all that this server has created in the cluster
  install_helm_chart:
    effect: execute
    says: Install the chart {chart} as {name}
    arguments:
      {name: *name, chart: content, namespace: plain, context: plain, repo: url, values: content, valuesFile: *file,
       useTemplate: plain, createNamespace: plain}
  upgrade_helm_chart:
    effect: execute
    says: Upgrade {name} to the chart {chart}
    arguments:
      {name: *name, chart: content, namespace: plain, context: plain, repo: url, values: content, valuesFile: *file}
  uninstall_helm_chart:
    effect: destroy
    says: Uninstall the release {name}
    arguments: {name: *name, namespace: plain, context: plain}
  node_management:
    effect: destroy
    says: Change whether the node {nodeName} runs pods ({operation})
    arguments:
      {operation: plain, nodeName: *name, force: plain, gracePeriod: plain, deleteLocalData: plain,
       ignoreDaemonsets: plain, timeout: plain, dryRun: plain, confirmDrain: plain}
  exec_in_pod:
    effect: execute
    says: Run {command} in the pod {name}
    arguments: {name: *name, namespace: plain, command: content, container: *name, timeout: plain, context: plain}
  port_forward:
    effect: execute
    says: Forward the local port {localPort} to {resourceType} {resourceName}
    arguments: {resourceType: *name, resourceName: *name, localPort: plain, targetPort: plain, namespace: plain}
  stop_port_forward:
    effect: write
    says: Stop the port forward {id}
    arguments: {id: plain}
  # Its flags are free, so even `get` can reach another server or write a file.
  kubectl_generic:
    effect: execute
    says: Run kubectl {command} with {args}
    arguments:
      {command: content, subCommand: plain, resourceType: *name, name: *name, namespace: plain, allNamespaces: plain,
       outputFormat: plain, flags: content, args: content, context: plain}
