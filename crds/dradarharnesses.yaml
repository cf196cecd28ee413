# Generated from operator/dradar_operator/api by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dradarharnesses.dradar.dev
spec:
  group: dradar.dev
  scope: Namespaced
  names:
    kind: DRadarHarness
    plural: dradarharnesses
    singular: dradarharness
    shortNames:
    - dharness
    categories:
    - dradar
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {}
    additionalPrinterColumns:
    - name: CLI
      type: string
      jsonPath: .spec.cli
    - name: Toolkit
      type: string
      jsonPath: .spec.toolkitImage
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: 'A harness: how to install, configure and start an agent''s CLI, and how to interpret its output.'
        properties:
          spec:
            properties:
              cli:
                description: The name that DRadar uses for this agent.
                maxLength: 128
                minLength: 1
                type: string
              toolkitImage:
                type: string
                description: An image that contains `cp` and the CLI. Its /toolkit directory is mounted read-only at /dradar-toolkit
                  in the task container.
              source:
                properties:
                  url:
                    description: The repository's HTTP or HTTPS URL, without credentials. A Pod in this namespace fetches
                      it, not the operator.
                    maxLength: 1024
                    pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                    type: string
                  commit:
                    description: The full 40-character commit ID. Branches and tags are not accepted, because they can move.
                    maxLength: 40
                    pattern: ^[0-9a-fA-F]{40}$
                    type: string
                  path:
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: the path must be relative and must not contain '..'
                      rule: '!self.startsWith(''/'') && !self.contains(''..'')'
                    description: 'The directory to use, relative to the repository''s root. Default: the whole repository.'
                  secret:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: For a private repository, the name of a Secret with the keys `username` and `password`.
                required:
                - url
                - commit
                type: object
                description: A Git repository to copy to /dradar-agent/source before the install script runs.
              installHosts:
                description: Hosts that the install script may connect to, even if the task's egress is restricted.
                items:
                  type: string
                maxItems: 100
                type: array
              install:
                type: string
                description: A POSIX shell script that installs the CLI, run as the task's user. It can write to /dradar-agent,
                  which is not part of the task's result.
              env:
                additionalProperties:
                  type: string
                description: Environment variables for the install script and the CLI.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: names in env must consist of letters, digits and _, and must not start with a digit
                  rule: self.all(name, name.matches('^[A-Za-z_][A-Za-z0-9_]*$'))
              path:
                description: Directories to prepend to the image's PATH, for the install script and the CLI only.
                items:
                  maxLength: 1024
                  pattern: ^/
                  type: string
                type: array
              files:
                additionalProperties:
                  type: string
                description: Configuration files to write, by absolute path.
                type: object
              executable:
                description: The CLI's absolute path.
                maxLength: 1024
                pattern: ^/
                type: string
              versionArgs:
                default:
                - --version
                description: Arguments that make the CLI print its version.
                items:
                  type: string
                type: array
              login:
                properties:
                  path:
                    description: The file from which the CLI reads its credentials, in Codex's auth.json format. The operator
                      writes no refresh token to it.
                    maxLength: 1024
                    pattern: ^/
                    type: string
                  checkArgs:
                    description: Arguments that make the CLI exit with code 0 if it is logged in, without calling a model.
                    items:
                      type: string
                    type: array
                required:
                - path
                type: object
                description: How the CLI receives the user's model credentials. A DRadarRun requires it.
              gateway:
                description: 'How to point the CLI at the model gateway: the proxy in the task''s Pod that holds the API key
                  and meters requests. A DRadarEval or a DRadarEvolution requires it. In env, files and args, {gateway} is
                  the gateway''s URL without /v1, {key} is a dummy API key, and {model} is the model''s name.'
                properties:
                  refusal:
                    properties:
                      status:
                        description: The HTTP status code.
                        maximum: 499
                        minimum: 400
                        type: integer
                      type:
                        default: budget_exhausted
                        description: The value of the error's `type` and `code` keys.
                        maxLength: 128
                        type: string
                    type: object
                    default: {}
                    description: The error response to a request that exceeds the request budget. Choose one that this CLI
                      does not retry.
                  env:
                    additionalProperties:
                      type: string
                    description: Environment variables to add to `spec.env`.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: names in env must consist of letters, digits and _, and must not start with a digit
                      rule: self.all(name, name.matches('^[A-Za-z_][A-Za-z0-9_]*$'))
                  files:
                    additionalProperties:
                      type: string
                    description: Configuration files to add to `spec.files`, by absolute path.
                    type: object
                  effortArgs:
                    description: Arguments that pass {effort} to the CLI. They replace the argument {effortArgs} if the model
                      has an effort; otherwise that argument is removed.
                    items:
                      type: string
                    type: array
                  args:
                    items:
                      type: string
                    type: array
                    description: Arguments that replace `spec.args`.
                  toolkit:
                    properties:
                      image:
                        description: The toolkit image. It replaces `spec.toolkitImage` and `spec.install`.
                        type: string
                      executable:
                        description: The CLI's absolute path. It replaces `spec.executable`.
                        maxLength: 1024
                        pattern: ^/
                        type: string
                      path:
                        description: The directories to prepend to PATH. They replace `spec.path`.
                        items:
                          maxLength: 1024
                          pattern: ^/
                          type: string
                        type: array
                    required:
                    - image
                    - executable
                    type: object
                    description: A toolkit image to use instead of `spec.install`, because a task's egress policy may block
                      the download.
                type: object
              args:
                description: Arguments that run a task. {workdir}, {model} and {effort} are substituted. The prompt replaces
                  {prompt} if an argument contains it, and is otherwise written to stdin.
                items:
                  type: string
                type: array
              nonGitArgs:
                description: Arguments to insert before the last argument if the project directory is not a Git repository.
                items:
                  type: string
                type: array
              transcripts:
                maxLength: 1024
                pattern: ^/
                type: string
                description: The directory in which the CLI writes its session transcripts.
              lastMessage:
                maxLength: 1024
                pattern: ^/
                type: string
                description: The file to which the CLI writes its final message.
              signals:
                description: Rules that classify the events (JSON lines) that the CLI prints. The first matching rule applies.
                items:
                  properties:
                    means:
                      description: The class of a matching event. After QuotaExhausted or LoginRejected, the campaign starts
                        no further agent.
                      enum:
                      - Progress
                      - Failure
                      - QuotaExhausted
                      - LoginRejected
                      type: string
                    type:
                      description: The value that the event's `type` key must have.
                      type: string
                    field:
                      description: The dotted path of a string in the event, such as `error.message`. Do not select text that
                        the model wrote.
                      type: string
                    contains:
                      description: The string must contain one of these substrings, ignoring case. If the list is empty, any
                        string matches.
                      items:
                        type: string
                      type: array
                  required:
                  - means
                  - type
                  - field
                  type: object
                type: array
            required:
            - cli
            - executable
            - args
            type: object
            x-kubernetes-validations:
            - message: at least one of install, toolkitImage and source must be set
              rule: has(self.install) || has(self.toolkitImage) || has(self.source)
            - message: at least one of login (for a DRadarRun) and gateway (for the other campaign kinds) must be set
              rule: has(self.login) || has(self.gateway)
            - message: source and login are mutually exclusive, because a DRadarRun cannot fetch a source
              rule: '!has(self.source) || !has(self.login)'
            description: The definition of the harness. A change does not affect existing tasks.
        required:
        - spec
        type: object
