---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: tasks.jobplan.example.com
spec:
  group: jobplan.example.com
  names:
    kind: Task
    listKind: TaskList
    plural: tasks
    singular: task
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Task runs a command until it has succeeded often enough.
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
            description: TaskSpec is every setting of a Job, and what to run.
            properties:
              activeDeadlineSeconds:
                description: ActiveDeadlineSeconds is how long after its start the
                  Job fails.
                format: int64
                type: integer
              backoffLimit:
                description: |-
                  BackoffLimit is the number of retries before the Job fails. The default
                  is 6, or no limit with backoffLimitPerIndex.
                format: int32
                type: integer
              backoffLimitPerIndex:
                description: |-
                  BackoffLimitPerIndex is the number of retries before one index fails.
                  With it, each index has a retry delay of its own.
                format: int32
                type: integer
              command:
                description: Command is the program and its arguments.
                items:
                  type: string
                type: array
              completionMode:
                description: CompletionMode is NonIndexed, the default, or Indexed.
                enum:
                - NonIndexed
                - Indexed
                type: string
              completions:
                description: |-
                  Completions is the number of successes needed. The default is 1, unless
                  parallelism is set: that makes a work queue, in which one success means
                  that no more Pods start.
                format: int32
                type: integer
              extensions:
                description: Extensions are the settings that batch/v1 lacks.
                properties:
                  backoff:
                    description: Backoff replaces the retry curve.
                    properties:
                      baseMilliseconds:
                        description: BaseMilliseconds can take the place of baseSeconds,
                          for work that is quick.
                        format: int64
                        type: integer
                      baseSeconds:
                        description: 'BaseSeconds is the delay after one failure:
                          10, or the cap if that is less.'
                        format: int64
                        type: integer
                      capMilliseconds:
                        description: CapMilliseconds can take the place of capSeconds.
                        format: int64
                        type: integer
                      capSeconds:
                        description: 'CapSeconds is the longest delay: 600, or the
                          base if that is more.'
                        format: int64
                        type: integer
                      factorPercent:
                        description: |-
                          FactorPercent is the growth with each further failure: 200 doubles the
                          delay, and 100 keeps it constant. It is usually 200.
                        format: int32
                        type: integer
                      jitterPercent:
                        description: |-
                          JitterPercent shortens each delay by up to this share, from 0 to 100. The
                          amount follows from the Job's UID, the index and the failure count.
                        format: int32
                        type: integer
                    type: object
                  indexes:
                    description: Indexes limits an Indexed Job to some of its indexes,
                      as in "1,4-6".
                    type: string
                  minParallelism:
                    description: |-
                      MinParallelism makes the Pods a gang. None starts unless this many, or all that
                      are left, fit in the Job's share. Pre-empted below that, the Job gives all back.
                    format: int32
                    type: integer
                  noDelayAfterIgnored:
                    description: |-
                      NoDelayAfterIgnored makes a failure that an Ignore rule matches leave the
                      retry delay as it is. It needs such a rule.
                    type: boolean
                  pendingTimeoutSeconds:
                    description: |-
                      PendingTimeoutSeconds stops a Pod that is still pending this long after
                      its creation. It counts as a failure.
                    format: int64
                    type: integer
                  readyTimeoutSeconds:
                    description: |-
                      ReadyTimeoutSeconds gives all of a gang's Pods back, uncounted, if too few are
                      ready this long after they were asked for. The Job tries again after the retry
                      delay. It needs minParallelism.
                    format: int64
                    type: integer
                  runTimeoutSeconds:
                    description: |-
                      RunTimeoutSeconds stops a Pod that has run for this long. It counts as a
                      failure.
                    format: int64
                    type: integer
                  skipWaitingIndexes:
                    description: |-
                      SkipWaitingIndexes lets an index that waits for its retry leave its place to
                      the next. It needs backoffLimitPerIndex.
                    type: boolean
                  stop:
                    description: Stop ends the Job, unless its work has decided it
                      already.
                    properties:
                      message:
                        description: Message is for people, and has at most 32,768
                          bytes.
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
                        type: string
                    type: object
                  terminatingTimeoutSeconds:
                    description: |-
                      TerminatingTimeoutSeconds deletes a Pod by force if it is still there this
                      long after its deletion was asked for. Make it longer than the grace period.
                    format: int64
                    type: integer
                  totalRunSeconds:
                    description: |-
                      TotalRunSeconds fails the Job once it has spent this long started. Unlike
                      activeDeadlineSeconds, it goes on counting after a suspension.
                    format: int64
                    type: integer
                type: object
              managedBy:
                description: ManagedBy names the controller that is to run the Job.
                type: string
              manualSelector:
                description: ManualSelector leaves the selector and the Pods' labels
                  to the user.
                type: boolean
              maxFailedIndexes:
                description: |-
                  MaxFailedIndexes is how many indexes may fail before the others are
                  given up.
                format: int32
                type: integer
              parallelism:
                description: Parallelism is the most Pods that run at once. The default
                  is 1.
                format: int32
                type: integer
              podFailurePolicy:
                description: PodFailurePolicy says what a Pod's failure means, by
                  its cause.
                properties:
                  rules:
                    items:
                      description: FailureRule has an action and exactly one of the
                        two ways to match.
                      properties:
                        action:
                          description: FailureAction is what a FailureRule makes of
                            a failure.
                          enum:
                          - Count
                          - Ignore
                          - FailIndex
                          - FailJob
                          type: string
                        onExitCodes:
                          description: |-
                            ExitCodes matches a Pod by how any of its containers exited. A container
                            that exited with 0 is never looked at.
                          properties:
                            containerName:
                              description: ContainerName limits the rule to one container.
                              type: string
                            operator:
                              description: ExitCodeOperator relates an exit code to
                                the values of a rule.
                              enum:
                              - In
                              - NotIn
                              type: string
                            values:
                              description: Values are in ascending order.
                              items:
                                format: int32
                                type: integer
                              type: array
                          required:
                          - operator
                          - values
                          type: object
                        onPodConditions:
                          description: OnPodConditions matches a Pod that has any
                            of these conditions.
                          items:
                            description: PodCondition is a condition of a Pod, or
                              the pattern for one in a FailureRule.
                            properties:
                              status:
                                description: Status is True if it is left empty.
                                type: string
                              type:
                                description: PodConditionType names a condition of
                                  a Pod. Any name will do.
                                type: string
                            required:
                            - type
                            type: object
                          type: array
                      required:
                      - action
                      type: object
                    type: array
                required:
                - rules
                type: object
              podReplacementPolicy:
                description: |-
                  PodReplacementPolicy says when a terminating Pod is replaced. The default
                  is TerminatingOrFailed, or Failed with a podFailurePolicy.
                enum:
                - TerminatingOrFailed
                - Failed
                type: string
              selector:
                description: Selector picks the Job's Pods. It is generated unless
                  manualSelector is set.
                properties:
                  matchExpressions:
                    description: MatchExpressions lists further conditions.
                    items:
                      description: Requirement is a condition on one label.
                      properties:
                        key:
                          description: Key names the label.
                          type: string
                        operator:
                          description: Operator is In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: Values has at least one entry for In and NotIn,
                            and none otherwise.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: MatchLabels lists labels that must be present with
                      these values.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              successPolicy:
                description: SuccessPolicy lets an Indexed Job succeed before all
                  its indexes have.
                properties:
                  rules:
                    items:
                      description: SuccessRule is met when enough of the indexes that
                        it looks at have succeeded.
                      properties:
                        succeededCount:
                          description: SucceededCount is how many are enough. The
                            default is all that are listed.
                          format: int32
                          type: integer
                        succeededIndexes:
                          description: SucceededIndexes are the indexes to look at.
                            The default is all.
                          type: string
                      type: object
                    type: array
                required:
                - rules
                type: object
              suspend:
                description: Suspend stops the Job's Pods and its deadline's clock.
                type: boolean
              ttlSecondsAfterFinished:
                description: TTLSecondsAfterFinished is how long a finished Job is
                  kept.
                format: int32
                type: integer
            required:
            - command
            type: object
          status:
            description: |-
              Status is all that has to be remembered of a Job. It has the JSON names of
              batch/v1, and comes back from JSON with nothing lost. Compare with Equal.
            properties:
              active:
                description: Active counts the Pods seen that are pending or running,
                  and are to go on.
                format: int32
                type: integer
              completedIndexes:
                description: CompletedIndexes are the indexes that have succeeded.
                type: string
              completionTime:
                description: CompletionTime is when the Job became Complete. A failed
                  Job has none.
                format: date-time
                type: string
              conditions:
                items:
                  description: Condition records that a Job is, or no longer is, in
                    a State.
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      description: Reason says why something is done, or not done.
                      type: string
                    status:
                      description: ConditionStatus says whether a condition holds.
                      type: string
                    type:
                      description: State is a stage in the life of a Job.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              failed:
                description: Failed counts the Pods that failed, less those that a
                  rule ignored.
                format: int32
                type: integer
              failedIndexes:
                description: FailedIndexes are the indexes that were given up.
                type: string
              ledger:
                description: Ledger is the planner's own memory.
                type: string
              ready:
                description: Ready counts the active Pods that are ready.
                format: int32
                type: integer
              startTime:
                description: StartTime is when the Job last started or resumed. Suspending
                  clears it.
                format: date-time
                type: string
              succeeded:
                description: Succeeded counts the Pods that succeeded, or in an Indexed
                  Job the indexes.
                format: int32
                type: integer
              terminating:
                description: Terminating counts the Pods seen that are stopping or
                  are to be stopped.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
