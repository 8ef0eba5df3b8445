---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: trainingruns.jobplan.example.com
spec:
  group: jobplan.example.com
  names:
    kind: TrainingRun
    listKind: TrainingRunList
    plural: trainingruns
    singular: trainingrun
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Progressing")].reason
      name: Status
      type: string
    - jsonPath: .spec.workers
      name: Workers
      type: integer
    - jsonPath: .status.restarts
      name: Restarts
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: TrainingRun starts workers and, once they are ready, a launcher,
          whose success ends it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: TrainingRunSpec is every setting of a set, and what its roles,
              workers and launcher, run.
            properties:
              activeDeadlineSeconds:
                description: |-
                  ActiveDeadlineSeconds is how long after its start the set fails. The set starts afresh when it
                  resumes, and when it restarts as a whole.
                format: int64
                minimum: 1
                type: integer
              coordinator:
                description: Coordinator picks a Pod, whose address every child and
                  Pod gets as a label.
                properties:
                  jobIndex:
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  podIndex:
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  replicatedJob:
                    type: string
                required:
                - replicatedJob
                type: object
              extensions:
                description: Extensions are the settings that JobSet lacks.
                properties:
                  backoff:
                    description: |-
                      Backoff delays each restart by a curve over the number of restarts: the set's, or for a restart
                      of one child, that child's. An empty Backoff is 10 s, doubling up to 10 minutes.
                    properties:
                      baseMilliseconds:
                        description: BaseMilliseconds can take the place of baseSeconds,
                          for work that is quick.
                        format: int64
                        minimum: 0
                        type: integer
                      baseSeconds:
                        description: 'BaseSeconds is the delay after one failure:
                          10, or the cap if that is less.'
                        format: int64
                        minimum: 0
                        type: integer
                      capMilliseconds:
                        description: CapMilliseconds can take the place of capSeconds.
                        format: int64
                        minimum: 0
                        type: integer
                      capSeconds:
                        description: 'CapSeconds is the longest delay: 600, or the
                          base if that is more.'
                        format: int64
                        minimum: 0
                        type: integer
                      factorPercent:
                        description: |-
                          FactorPercent is the growth with each further failure: 200 doubles the
                          delay, and 100 keeps it constant. It is usually 200.
                        format: int32
                        maximum: 2147483647
                        minimum: 100
                        type: integer
                      jitterPercent:
                        description: |-
                          JitterPercent shortens each delay by up to this share, from 0 to 100. The
                          amount follows from the Job's UID, the index and the failure count.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - message: give a delay in seconds or in milliseconds, and not
                        in both
                      rule: '!(has(self.baseSeconds) && has(self.baseMilliseconds))
                        && !(has(self.capSeconds) && has(self.capMilliseconds))'
                    - message: capSeconds must be at least the base
                      rule: '!has(self.capSeconds) || self.capSeconds >= self.?baseSeconds.orValue(0)
                        && double(self.capSeconds) * 1000.0 >= double(self.?baseMilliseconds.orValue(0))'
                    - message: capMilliseconds must be at least the base
                      rule: '!has(self.capMilliseconds) || self.capMilliseconds >=
                        self.?baseMilliseconds.orValue(0) && self.capMilliseconds
                        / 1000 >= self.?baseSeconds.orValue(0)'
                  roles:
                    additionalProperties:
                      description: |-
                        RoleExtensions are the extensions of one role. With either limit, the restarts that the role's
                        failures cause no longer count towards the failurePolicy's maxRestarts.
                      properties:
                        keepSuccess:
                          description: KeepSuccess spares the children that have succeeded
                            when the whole set restarts.
                          type: boolean
                        maxRestarts:
                          description: MaxRestarts is the most restarts that the role's
                            children may cause between them.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        maxRestartsPerJob:
                          description: |-
                            MaxRestartsPerJob is the most that each child may cause. A restart of the whole set counts
                            against all the role's children.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                      type: object
                    description: Roles has the extensions of single roles, by their
                      names.
                    type: object
                  stop:
                    description: Stop ends the set, unless its children have decided
                      it already.
                    properties:
                      message:
                        description: Message is for people, and has at most 32,768
                          bytes.
                        maxLength: 32768
                        type: string
                      outcome:
                        description: Outcome is Failed, the default, or Complete.
                        enum:
                        - Failed
                        - Complete
                        type: string
                      reason:
                        description: Reason is one word of letters and digits, such
                          as Cancelled. The default is Stopped.
                        maxLength: 1024
                        pattern: ^([A-Za-z][A-Za-z0-9]*)?$
                        type: string
                    type: object
                type: object
              failurePolicy:
                description: FailurePolicy says what a child's failure means. Without
                  one, it fails the set.
                properties:
                  maxRestarts:
                    description: MaxRestarts is the most restarts that count, of the
                      whole set and of single children together.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  restartStrategy:
                    description: RestartStrategy is Recreate, the default, or BlockingRecreate.
                    enum:
                    - Recreate
                    - BlockingRecreate
                    type: string
                  rules:
                    description: Rules are tried in order. If none matches, the action
                      is RestartJobSet.
                    items:
                      description: FailureRule matches a failed child if each of its
                        lists does. An empty list matches any child.
                      properties:
                        action:
                          description: FailureAction says what is done about a failed
                            child.
                          enum:
                          - FailJobSet
                          - RestartJobSet
                          - RestartJobSetAndIgnoreMaxRestarts
                          - RestartJob
                          - RestartJobAndIgnoreMaxRestarts
                          type: string
                        name:
                          description: Name is failurePolicyRule and the rule's position,
                            unless it is given.
                          type: string
                        onJobFailureMessagePatterns:
                          description: OnJobFailureMessagePatterns are Go regular
                            expressions, which may match any part of the message.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        onJobFailureReasons:
                          items:
                            description: Reason says why something is done, or not
                              done.
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        targetReplicatedJobs:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - action
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              image:
                default: busybox
                description: Image has the programs.
                type: string
              launcherCommand:
                description: LauncherCommand is that of the launcher.
                items:
                  type: string
                type: array
              managedBy:
                description: ManagedBy names the controller that is to run the set.
                type: string
              network:
                description: Network says how Pods find each other. The Service that
                  it describes is the caller's to make.
                properties:
                  enableDNSHostnames:
                    description: EnableDNSHostnames gives the Pods a subdomain. The
                      default is true.
                    type: boolean
                  publishNotReadyAddresses:
                    description: PublishNotReadyAddresses is for the Service. The
                      default is true.
                    type: boolean
                  subdomain:
                    description: Subdomain names the Service. If it is empty, the
                      set's name is used.
                    type: string
                type: object
              startupPolicy:
                description: StartupPolicy can make each role wait until those before
                  it are ready.
                properties:
                  startupPolicyOrder:
                    description: StartupOrder is AnyOrder, the default, or InOrder.
                    enum:
                    - AnyOrder
                    - InOrder
                    type: string
                required:
                - startupPolicyOrder
                type: object
              successPolicy:
                description: SuccessPolicy says which children have to succeed. By
                  default all do.
                properties:
                  operator:
                    description: Operator says how many of the target children have
                      to succeed.
                    enum:
                    - All
                    - Any
                    type: string
                  targetReplicatedJobs:
                    description: TargetReplicatedJobs names the roles whose children
                      count. None means all.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - operator
                type: object
              suspend:
                description: Suspend suspends the children, holds back new ones, and
                  stops the deadline's clock.
                type: boolean
              ttlSecondsAfterFinished:
                description: TTLSecondsAfterFinished is how long a finished set is
                  kept.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              workerCommand:
                description: WorkerCommand is the program of each worker, and its
                  arguments.
                items:
                  type: string
                type: array
              workers:
                description: Workers is the number of workers.
                format: int32
                maximum: 100000
                minimum: 1
                type: integer
            required:
            - launcherCommand
            - workerCommand
            - workers
            type: object
          status:
            description: |-
              SetStatus is the status of a set of Jobs in a custom resource. It has the JSON of
              jobset.Status, and its conditions are standard ones.
            properties:
              conditions:
                description: Conditions are those of a set, and Progressing, whose
                  reason sums them up.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              ledger:
                description: Ledger is the planner's own memory.
                type: string
              replicatedJobsStatus:
                description: ReplicatedJobsStatus counts the Jobs of each role.
                items:
                  description: RoleStatus counts a role's children by their latest
                    attempts, and its restarts.
                  properties:
                    active:
                      description: Active counts the unfinished children that have
                        an active Pod.
                      format: int32
                      type: integer
                    failed:
                      description: Failed counts the children that have failed and
                        were not restarted.
                      format: int32
                      type: integer
                    jobRestarts:
                      description: JobRestarts counts the restarts of each child alone.
                        It is empty until there is one.
                      items:
                        format: int32
                        type: integer
                      type: array
                      x-kubernetes-list-type: atomic
                    jobRestartsCountTowardsMax:
                      description: JobRestartsCountTowardsMax counts those of them
                        that count towards a limit.
                      items:
                        format: int32
                        type: integer
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      type: string
                    ready:
                      description: Ready counts the unfinished children that are ready.
                      format: int32
                      type: integer
                    restartsCountTowardsMax:
                      description: RestartsCountTowardsMax counts the restarts of
                        the whole set that count towards the role's own limits.
                      format: int32
                      type: integer
                    succeeded:
                      description: Succeeded counts the children that are Complete,
                        or were when they were removed.
                      format: int32
                      type: integer
                    suspended:
                      description: Suspended counts the unfinished children that are
                        suspended.
                      format: int32
                      type: integer
                  required:
                  - active
                  - failed
                  - name
                  - ready
                  - succeeded
                  - suspended
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              restarts:
                description: Restarts counts the restarts of the whole set.
                format: int32
                type: integer
              restartsCountTowardsMax:
                description: RestartsCountTowardsMax counts those of them that count
                  towards maxRestarts.
                format: int32
                type: integer
              startTime:
                description: StartTime is when the set last started, resumed or restarted
                  as a whole.
                format: date-time
                type: string
              terminalState:
                description: TerminalState is Completed or Failed, once the set has
                  finished.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
