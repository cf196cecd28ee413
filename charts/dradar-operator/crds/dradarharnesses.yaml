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
        description: How to install, configure and start an agent's CLI, and how to read its ending.
        properties:
          spec:
            properties:
              cli:
                description: The name that DRadar knows this agent by.
                maxLength: 128
                minLength: 1
                type: string
              toolkitImage:
                type: string
                description: An image with `cp`, whose /toolkit folder appears read-only at /dradar-toolkit.
              source:
                properties:
                  url:
                    description: The repository's http(s) address. A Pod in this namespace fetches it, never the operator.
                    maxLength: 1024
                    pattern: ^https?://[^/@\s?#]+(/[^\s?#]*)?$
                    type: string
                  commit:
                    description: The whole commit ID. A branch or a tag could move.
                    maxLength: 40
                    pattern: ^[0-9a-fA-F]{40}$
                    type: string
                  path:
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: give a relative path, without ..
                      rule: '!self.startsWith(''/'') && !self.contains(''..'')'
                    description: 'The folder to take. Default: the whole repository.'
                  secret:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: For a private repository, a Secret with the keys `username` and `password`.
                required:
                - url
                - commit
                type: object
                description: Code that is placed in /dradar-agent/source, before the install script runs.
              installHosts:
                description: Hosts that the install script may reach even where the task's network is restricted.
                items:
                  type: string
                maxItems: 100
                type: array
              install:
                type: string
                description: A POSIX shell script, run as the task's user. /dradar-agent is writable and outside the answer.
              env:
                additionalProperties:
                  type: string
                description: Environment variables for the install script and the CLI.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: names in env may have only letters, digits and _
                  rule: self.all(name, name.matches('^[A-Za-z_][A-Za-z0-9_]*$'))
              path:
                description: Folders put before the image's PATH, for the install script and the CLI only.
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
                description: Arguments that make it print its version.
                items:
                  type: string
                type: array
              login:
                properties:
                  path:
                    description: Where the CLI reads its credentials, in Codex's auth.json format. Never a refresh token.
                    maxLength: 1024
                    pattern: ^/
                    type: string
                  checkArgs:
                    description: Arguments that make the CLI exit 0 if it finds a login, without calling a model.
                    items:
                      type: string
                    type: array
                required:
                - path
                type: object
                description: 'For a DRadarRun: how it gets the user''s model login.'
              gateway:
                description: 'For a DRadarEval or a DRadarEvolution: how it is pointed at the gateway.'
                properties:
                  refusal:
                    properties:
                      status:
                        description: The HTTP status.
                        maximum: 499
                        minimum: 400
                        type: integer
                      type:
                        default: budget_exhausted
                        description: The error's type and code.
                        maxLength: 128
                        type: string
                    type: object
                    default: {}
                    description: The answer that makes this CLI stop at once, for a request past the budget.
                  env:
                    additionalProperties:
                      type: string
                    description: More environment variables.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: names in env may have only letters, digits and _
                      rule: self.all(name, name.matches('^[A-Za-z_][A-Za-z0-9_]*$'))
                  files:
                    additionalProperties:
                      type: string
                    description: More configuration files, by absolute path.
                    type: object
                  effortArgs:
                    description: Arguments that pass on {effort}. Only a model that has one gets them, in the place of {effortArgs}.
                    items:
                      type: string
                    type: array
                  args:
                    items:
                      type: string
                    type: array
                    description: In place of args.
                  toolkit:
                    properties:
                      image:
                        description: In place of toolkitImage and install.
                        type: string
                      executable:
                        description: In place of executable.
                        maxLength: 1024
                        pattern: ^/
                        type: string
                      path:
                        description: In place of path.
                        items:
                          maxLength: 1024
                          pattern: ^/
                          type: string
                        type: array
                    required:
                    - image
                    - executable
                    type: object
                    description: For a harness that a DRadarRun installs from the network, which a task here may not have.
                type: object
              args:
                description: Arguments that run a task. {workdir}, {model} and {effort} are filled in. The prompt is on stdin,
                  or {prompt}.
                items:
                  type: string
                type: array
              nonGitArgs:
                description: Arguments added before the last one when the project is not a Git repository.
                items:
                  type: string
                type: array
              transcripts:
                maxLength: 1024
                pattern: ^/
                type: string
                description: The folder where the CLI keeps its own record of the session.
              lastMessage:
                maxLength: 1024
                pattern: ^/
                type: string
                description: The file where the CLI leaves its last message.
              signals:
                description: How to read the JSON lines that it prints. For each event the first match counts.
                items:
                  properties:
                    means:
                      enum:
                      - Progress
                      - Failure
                      - QuotaExhausted
                      - LoginRejected
                      type: string
                      description: What a matching event says. After QuotaExhausted or LoginRejected, no further agent starts.
                    type:
                      description: The event's `type`.
                      type: string
                    field:
                      description: The dotted path of a text in the event, such as `error.message`. Never name the model's
                        prose.
                      type: string
                    contains:
                      description: The text must contain one of these, in any letter case. Without any, it need only exist.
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
            - message: 'say how the CLI arrives: install, toolkitImage or source'
              rule: has(self.install) || has(self.toolkitImage) || has(self.source)
            - message: 'say how the CLI reaches its model: login for a DRadarRun, gateway for the other kinds'
              rule: has(self.login) || has(self.gateway)
            - message: 'a DRadarRun cannot fetch a source: remove source or login'
              rule: '!has(self.source) || !has(self.login)'
            description: The recipe. A task keeps the one that it was made with.
        required:
        - spec
        type: object
