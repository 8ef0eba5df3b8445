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
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Progressing")].reason
      name: Status
      type: string
    - jsonPath: .status.active
      name: Active
      type: integer
    - jsonPath: .status.succeeded
      name: Succeeded
      type: integer
    - jsonPath: .status.failed
      name: Failed
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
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
                minimum: 1
                type: integer
              backoffLimit:
                description: |-
                  BackoffLimit is the number of retries before the Job fails. The default
                  is 6, or no limit with backoffLimitPerIndex.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              backoffLimitPerIndex:
                description: |-
                  BackoffLimitPerIndex is the number of retries before one index fails.
                  With it, each index has a retry delay of its own.
                format: int32
                maximum: 2147483647
                minimum: 0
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
                maximum: 2147483647
                minimum: 0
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
                  indexes:
                    description: Indexes limits an Indexed Job to some of its indexes,
                      as in "1,4-6".
                    pattern: ^\d+(-\d+)?(,\d+(-\d+)?)*$
                    type: string
                  manyFailedIndexes:
                    description: |-
                      ManyFailedIndexes lifts the limits that Kubernetes sets, to keep a status small,
                      on a Job with backoffLimitPerIndex and over 100,000 completions.
                    type: boolean
                  minParallelism:
                    description: |-
                      MinParallelism makes the Pods a gang. None starts unless this many, or all that
                      are left, fit in the Job's share. Pre-empted below that, the Job gives all back.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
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
                    minimum: 1
                    type: integer
                  readyTimeoutSeconds:
                    description: |-
                      ReadyTimeoutSeconds gives all of a gang's Pods back, uncounted, if too few are
                      ready this long after they were asked for. The Job tries again after the retry
                      delay. It needs minParallelism.
                    format: int64
                    minimum: 1
                    type: integer
                  runTimeoutSeconds:
                    description: |-
                      RunTimeoutSeconds stops a Pod that has run for this long. It counts as a
                      failure.
                    format: int64
                    minimum: 1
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
                  terminatingTimeoutSeconds:
                    description: |-
                      TerminatingTimeoutSeconds deletes a Pod by force if it is still there this
                      long after its deletion was asked for. Make it longer than the grace period.
                    format: int64
                    minimum: 1
                    type: integer
                  totalRunSeconds:
                    description: |-
                      TotalRunSeconds fails the Job once it has spent this long started. Unlike
                      activeDeadlineSeconds, it goes on counting after a suspension.
                    format: int64
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: readyTimeoutSeconds needs minParallelism
                  rule: '!has(self.readyTimeoutSeconds) || has(self.minParallelism)'
              image:
                default: busybox
                description: Image has the program.
                type: string
              managedBy:
                description: ManagedBy names the controller that is to run the Job.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/.+$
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
                maximum: 100000
                minimum: 0
                type: integer
              parallelism:
                description: Parallelism is the most Pods that run at once. The default
                  is 1.
                format: int32
                maximum: 2147483647
                minimum: 0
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
                                maximum: 2147483647
                                minimum: -2147483648
                                type: integer
                              maxItems: 255
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: set
                          required:
                          - operator
                          - values
                          type: object
                          x-kubernetes-validations:
                          - message: values must be in ascending order
                            rule: self.values.isSorted()
                          - message: 'values cannot have 0 with the operator In: that
                              is no failure'
                            rule: self.operator != 'In' || !(0 in self.values)
                        onPodConditions:
                          description: OnPodConditions matches a Pod that has any
                            of these conditions.
                          items:
                            description: PodCondition is a condition of a Pod, or
                              the pattern for one in a FailureRule.
                            properties:
                              status:
                                description: Status is True if it is left empty.
                                enum:
                                - ""
                                - "True"
                                - "False"
                                - Unknown
                                type: string
                              type:
                                description: PodConditionType names a condition of
                                  a Pod. Any name will do.
                                type: string
                            required:
                            - type
                            type: object
                          maxItems: 20
                          type: array
                      required:
                      - action
                      type: object
                      x-kubernetes-validations:
                      - message: a rule must have exactly one of onExitCodes and onPodConditions
                        rule: has(self.onExitCodes) != (has(self.onPodConditions)
                          && size(self.onPodConditions) > 0)
                    maxItems: 20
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
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        succeededIndexes:
                          description: SucceededIndexes are the indexes to look at.
                            The default is all.
                          maxLength: 65536
                          pattern: ^(\d+(-\d+)?(,\d+(-\d+)?)*)?$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: a rule must have succeededIndexes, succeededCount
                          or both
                        rule: has(self.succeededIndexes) || has(self.succeededCount)
                    maxItems: 20
                    minItems: 1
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
                maximum: 2147483647
                minimum: 0
                type: integer
            required:
            - command
            type: object
            x-kubernetes-validations:
            - message: completionMode cannot be changed, and backoffLimitPerIndex
                and managedBy cannot be added or removed
              rule: (self.?completionMode.orValue('NonIndexed') == 'Indexed') == (oldSelf.?completionMode.orValue('NonIndexed')
                == 'Indexed') && has(self.backoffLimitPerIndex) == has(oldSelf.backoffLimitPerIndex)
                && has(self.managedBy) == has(oldSelf.managedBy)
            - message: backoffLimitPerIndex, successPolicy and extensions.indexes
                need completionMode Indexed
              rule: self.?completionMode.orValue('NonIndexed') == 'Indexed' || !has(self.backoffLimitPerIndex)
                && !has(self.successPolicy) && !self.?extensions.indexes.hasValue()
            - message: the parallelism of an Indexed Job needs completions, and must
                be at most 100000
              rule: self.?completionMode.orValue('NonIndexed') != 'Indexed' || !has(self.parallelism)
                || has(self.completions) && self.parallelism <= 100000
            - message: maxFailedIndexes needs backoffLimitPerIndex, and must be at
                most completions
              rule: '!has(self.maxFailedIndexes) || has(self.backoffLimitPerIndex)
                && self.maxFailedIndexes <= self.?completions.orValue(1)'
            - message: with backoffLimitPerIndex and over 100000 completions, maxFailedIndexes
                is required, and it and parallelism must be at most 10000, unless
                extensions.manyFailedIndexes is set
              rule: '!has(self.backoffLimitPerIndex) || self.?completions.orValue(1)
                <= 100000 || self.?extensions.manyFailedIndexes.orValue(false) ||
                has(self.maxFailedIndexes) && self.maxFailedIndexes <= 10000 && self.?parallelism.orValue(1)
                <= 10000'
            - message: podReplacementPolicy must be Failed with a podFailurePolicy
              rule: '!has(self.podFailurePolicy) || self.?podReplacementPolicy.orValue(''Failed'')
                == ''Failed'''
            - message: the action FailIndex needs backoffLimitPerIndex
              rule: has(self.backoffLimitPerIndex) || !has(self.podFailurePolicy)
                || self.podFailurePolicy.rules.all(r, r.action != 'FailIndex')
            - message: succeededCount must be at most completions
              rule: '!has(self.successPolicy) || self.successPolicy.rules.all(r, r.?succeededCount.orValue(0)
                <= self.?completions.orValue(1))'
            - message: manualSelector needs a selector
              rule: '!self.?manualSelector.orValue(false) || has(self.selector)'
            - message: extensions.noDelayAfterIgnored needs a podFailurePolicy rule
                whose action is Ignore
              rule: '!self.?extensions.noDelayAfterIgnored.orValue(false) || has(self.podFailurePolicy)
                && self.podFailurePolicy.rules.exists(r, r.action == ''Ignore'')'
            - message: extensions.skipWaitingIndexes needs backoffLimitPerIndex
              rule: '!self.?extensions.skipWaitingIndexes.orValue(false) || has(self.backoffLimitPerIndex)'
            - message: parallelism must be 0 or at least extensions.minParallelism
              rule: self.?parallelism.orValue(1) == 0 || self.?parallelism.orValue(1)
                >= self.?extensions.minParallelism.orValue(0)
          status:
            description: |-
              JobStatus is the status of a Job in a custom resource. It has the JSON of
              jobctl.Status, and its conditions are standard ones.
            properties:
              active:
                description: Active counts the Pods that are pending or running, and
                  are to go on.
                format: int32
                type: integer
              completedIndexes:
                description: CompletedIndexes are the indexes that have succeeded.
                type: string
              completionTime:
                description: CompletionTime is when the Job became Complete.
                format: date-time
                type: string
              conditions:
                description: Conditions are those of a Job, and Progressing, whose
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
              share:
                description: Share is set only for a Job that is given a share.
                properties:
                  demand:
                    description: Demand is how many Pods the Job could use now.
                    format: int32
                    type: integer
                  inUse:
                    description: InUse is how many places it takes up.
                    format: int32
                    type: integer
                  minShare:
                    description: MinShare is the least share that is of any use to
                      it.
                    format: int32
                    type: integer
                required:
                - demand
                - inUse
                - minShare
                type: object
              startTime:
                description: StartTime is when the Job last started or resumed.
                format: date-time
                type: string
              succeeded:
                description: Succeeded counts the Pods that succeeded, or in an Indexed
                  Job the indexes.
                format: int32
                type: integer
              terminating:
                description: Terminating counts the Pods that are stopping.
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
