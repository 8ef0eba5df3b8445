---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: crontasks.jobplan.example.com
spec:
  group: jobplan.example.com
  names:
    kind: CronTask
    listKind: CronTaskList
    plural: crontasks
    singular: crontask
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: Schedule
      type: string
    - jsonPath: .spec.timeZone
      name: Zone
      type: string
    - jsonPath: .status.running
      name: Active
      type: integer
    - jsonPath: .status.lastScheduleTime
      name: Last
      type: date
    - jsonPath: .status.nextScheduleTime
      name: Next
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: CronTask starts a Task at each tick of a schedule.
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
            description: CronTaskSpec is every setting of a CronJob, and what to start.
            properties:
              concurrencyPolicy:
                description: ConcurrencyPolicy says what a tick does while a run is
                  unfinished. The default is Allow.
                enum:
                - ""
                - Allow
                - Forbid
                - Replace
                type: string
              extensions:
                description: Extensions are the settings that batch/v1 lacks.
                properties:
                  alsoAt:
                    description: |-
                      AlsoAt lists more schedules. An instant that several select is one tick. Of all a CronJob's
                      schedules, only one may be @every.
                    items:
                      type: string
                    maxItems: 30
                    type: array
                    x-kubernetes-list-type: atomic
                  backfill:
                    description: Backfill asks for a run for each tick of a time in
                      the past. Removing it cancels what is left.
                    properties:
                      from:
                        format: date-time
                        pattern: T[\d:]{8}(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                        type: string
                      request:
                        description: |-
                          Request numbers the backfill. It is taken up once, when the number is higher than any before,
                          and in place of any that is under way.
                        format: int64
                        minimum: 1
                        type: integer
                      to:
                        description: To is cut back to the time at which the request
                          is taken up.
                        format: date-time
                        pattern: T[\d:]{8}(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                        type: string
                    required:
                    - from
                    - request
                    - to
                    type: object
                    x-kubernetes-validations:
                    - message: to must not be before from
                      rule: self.from <= self.to
                  catchUp:
                    description: |-
                      CatchUp is how many ticks may be waiting to run, be they missed or queued. They run in order,
                      and beyond this number the oldest are dropped. The default is 1: the latest only.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  dialect:
                    description: Dialect says how schedule, alsoAt and except are
                      written. The default is Standard.
                    enum:
                    - Standard
                    - Seconds
                    - Quartz
                    - AWS
                    - Nomad
                    type: string
                  except:
                    description: Except lists schedules whose minutes are left out,
                      as "* * 25 12 *" leaves out a day.
                    items:
                      type: string
                    maxItems: 30
                    type: array
                    x-kubernetes-list-type: atomic
                  jitterSeconds:
                    description: |-
                      JitterSeconds delays each tick's run by less than this, and never as far as the next tick. The
                      delay follows from the CronJob's name and UID and the tick. The starting deadline counts from
                      its end.
                    format: int64
                    minimum: 0
                    type: integer
                  keepEarliest:
                    description: KeepEarliest runs the earliest of the ticks that
                      are missed or queued, and not the latest.
                    type: boolean
                  maxConcurrent:
                    description: |-
                      MaxConcurrent limits the unfinished runs under Allow. A tick that finds so many is treated as
                      under Forbid.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  missedStartLimit:
                    description: |-
                      MissedStartLimit is how many ticks, found due at once, are too many. The default is 100. With
                      catchUp there is no limit unless this or onMissedStartLimit is set.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    x-kubernetes-validations:
                    - message: 'must be at least 2: a tick that is due on time counts
                        as 1'
                      rule: self != 1
                  notAfter:
                    description: NotAfter is the latest time that can be a tick.
                    format: date-time
                    pattern: T[\d:]{8}(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                  notBefore:
                    description: |-
                      NotBefore is the earliest time that can be a tick. With catchUp, the ticks since then are due
                      even if they came before the CronJob was created.
                    format: date-time
                    pattern: T[\d:]{8}(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                  onMissedStartLimit:
                    description: OnMissedStartLimit says what to do about too many
                      missed starts. The default is Skip.
                    enum:
                    - Skip
                    - RunLatest
                    - Pause
                    type: string
                  pauseAfterFailures:
                    description: PauseAfterFailures pauses the CronJob when this many
                      of its runs in a row have failed.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  pauseAfterSuccesses:
                    description: |-
                      PauseAfterSuccesses pauses the CronJob when this many of its runs have succeeded since it was
                      set, or since the last such pause.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  phase:
                    description: |-
                      Phase is a time from which @every counts, both forwards and backwards. The default is
                      notBefore, or else the CronJob's creation.
                    format: date-time
                    pattern: T[\d:]{8}(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$
                    type: string
                  queue:
                    description: |-
                      Queue makes a tick that Forbid or maxConcurrent would skip wait its turn. Forbid with queue
                      is what Kubernetes calls Forbid.
                    type: boolean
                  resume:
                    description: |-
                      Resume is a request number: raise it to end a pause. Suspending and resuming the CronJob, or
                      removing the setting that paused it, does the same. The ticks of a pause are skipped.
                    format: int64
                    minimum: 0
                    type: integer
                  skipWhileSuspended:
                    description: SkipWhileSuspended gives up the ticks of a suspension,
                      so that none runs when it ends.
                    type: boolean
                  trigger:
                    description: |-
                      Trigger is a request number: raise it to ask for one run now, even of a suspended or paused
                      CronJob. The run waits its turn under Forbid and maxConcurrent, and replaces under Replace.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: catchUp must be less than the missed-start limit, at which
                    no tick runs
                  rule: 'self.?catchUp.orValue(0) <= 1 || self.?queue.orValue(false)
                    || self.?onMissedStartLimit.orValue(''Skip'') == ''RunLatest''
                    || (self.?missedStartLimit.orValue(0) > 0 ? self.catchUp < self.missedStartLimit
                    : !has(self.onMissedStartLimit) || self.catchUp < 100)'
                - message: keepEarliest cannot go with a catchUp of more than 1
                  rule: self.?catchUp.orValue(0) <= 1 || !self.?keepEarliest.orValue(false)
                - message: notAfter must not be before notBefore
                  rule: '!has(self.notBefore) || !has(self.notAfter) || self.notBefore
                    <= self.notAfter'
              failedJobsHistoryLimit:
                default: 1
                description: |-
                  FailedJobsHistoryLimit is how many runs that failed are kept. New sets it to 1 if it is unset;
                  a stored CronJob without it keeps all.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              schedule:
                description: |-
                  Schedule is a cron expression, or a macro such as @daily or "@every 90s". It has five fields,
                  unless the extensions give a dialect.
                maxLength: 4096
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: 'must not name a zone with TZ or CRON_TZ: use timeZone'
                  rule: '!self.contains(''TZ'')'
              startingDeadlineSeconds:
                description: |-
                  StartingDeadlineSeconds is how late a run may start: a tick of this age is dropped, and does
                  not count as a missed start. With 0 no tick runs, and plans say so. The default is no deadline.
                format: int64
                minimum: 0
                type: integer
              successfulJobsHistoryLimit:
                default: 3
                description: |-
                  SuccessfulJobsHistoryLimit is how many runs that succeeded are kept. New sets it to 3 if it is
                  unset; a stored CronJob without it keeps all.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              suspend:
                description: |-
                  Suspend holds back ticks and backfills. It leaves running Jobs alone. Ticks that come
                  meanwhile are missed starts.
                type: boolean
              task:
                description: Task is the spec of each run.
                properties:
                  activeDeadlineSeconds:
                    description: ActiveDeadlineSeconds is how long after its start
                      the Job fails.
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
                            description: 'CapSeconds is the longest delay: 600, or
                              the base if that is more.'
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
                        - message: give a delay in seconds or in milliseconds, and
                            not in both
                          rule: '!(has(self.baseSeconds) && has(self.baseMilliseconds))
                            && !(has(self.capSeconds) && has(self.capMilliseconds))'
                        - message: capSeconds must be at least the base
                          rule: '!has(self.capSeconds) || self.capSeconds >= self.?baseSeconds.orValue(0)
                            && double(self.capSeconds) * 1000.0 >= double(self.?baseMilliseconds.orValue(0))'
                        - message: capMilliseconds must be at least the base
                          rule: '!has(self.capMilliseconds) || self.capMilliseconds
                            >= self.?baseMilliseconds.orValue(0) && self.capMilliseconds
                            / 1000 >= self.?baseSeconds.orValue(0)'
                      indexes:
                        description: Indexes limits an Indexed Job to some of its
                          indexes, as in "1,4-6".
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
                        description: Stop ends the Job, unless its work has decided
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
                            description: Reason is one word of letters and digits,
                              such as Cancelled. The default is Stopped.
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
                    description: ManagedBy names the controller that is to run the
                      Job.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/.+$
                    type: string
                  manualSelector:
                    description: ManualSelector leaves the selector and the Pods'
                      labels to the user.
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
                    description: Parallelism is the most Pods that run at once. The
                      default is 1.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  podFailurePolicy:
                    description: PodFailurePolicy says what a Pod's failure means,
                      by its cause.
                    properties:
                      rules:
                        items:
                          description: FailureRule has an action and exactly one of
                            the two ways to match.
                          properties:
                            action:
                              description: FailureAction is what a FailureRule makes
                                of a failure.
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
                                  description: ContainerName limits the rule to one
                                    container.
                                  type: string
                                operator:
                                  description: ExitCodeOperator relates an exit code
                                    to the values of a rule.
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
                              - message: 'values cannot have 0 with the operator In:
                                  that is no failure'
                                rule: self.operator != 'In' || !(0 in self.values)
                            onPodConditions:
                              description: OnPodConditions matches a Pod that has
                                any of these conditions.
                              items:
                                description: PodCondition is a condition of a Pod,
                                  or the pattern for one in a FailureRule.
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
                                    description: PodConditionType names a condition
                                      of a Pod. Any name will do.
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
                          - message: a rule must have exactly one of onExitCodes and
                              onPodConditions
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
                              description: Values has at least one entry for In and
                                NotIn, and none otherwise.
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
                        description: MatchLabels lists labels that must be present
                          with these values.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  successPolicy:
                    description: SuccessPolicy lets an Indexed Job succeed before
                      all its indexes have.
                    properties:
                      rules:
                        items:
                          description: SuccessRule is met when enough of the indexes
                            that it looks at have succeeded.
                          properties:
                            succeededCount:
                              description: SucceededCount is how many are enough.
                                The default is all that are listed.
                              format: int32
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            succeededIndexes:
                              description: SucceededIndexes are the indexes to look
                                at. The default is all.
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
                    description: TTLSecondsAfterFinished is how long a finished Job
                      is kept.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                required:
                - command
                type: object
                x-kubernetes-validations:
                - message: backoffLimitPerIndex, successPolicy and extensions.indexes
                    need completionMode Indexed
                  rule: self.?completionMode.orValue('NonIndexed') == 'Indexed' ||
                    !has(self.backoffLimitPerIndex) && !has(self.successPolicy) &&
                    !self.?extensions.indexes.hasValue()
                - message: the parallelism of an Indexed Job needs completions, and
                    must be at most 100000
                  rule: self.?completionMode.orValue('NonIndexed') != 'Indexed' ||
                    !has(self.parallelism) || has(self.completions) && self.parallelism
                    <= 100000
                - message: maxFailedIndexes needs backoffLimitPerIndex, and must be
                    at most completions
                  rule: '!has(self.maxFailedIndexes) || has(self.backoffLimitPerIndex)
                    && self.maxFailedIndexes <= self.?completions.orValue(1)'
                - message: with backoffLimitPerIndex and over 100000 completions,
                    maxFailedIndexes is required, and it and parallelism must be at
                    most 10000, unless extensions.manyFailedIndexes is set
                  rule: '!has(self.backoffLimitPerIndex) || self.?completions.orValue(1)
                    <= 100000 || self.?extensions.manyFailedIndexes.orValue(false)
                    || has(self.maxFailedIndexes) && self.maxFailedIndexes <= 10000
                    && self.?parallelism.orValue(1) <= 10000'
                - message: podReplacementPolicy must be Failed with a podFailurePolicy
                  rule: '!has(self.podFailurePolicy) || self.?podReplacementPolicy.orValue(''Failed'')
                    == ''Failed'''
                - message: the action FailIndex needs backoffLimitPerIndex
                  rule: has(self.backoffLimitPerIndex) || !has(self.podFailurePolicy)
                    || self.podFailurePolicy.rules.all(r, r.action != 'FailIndex')
                - message: succeededCount must be at most completions
                  rule: '!has(self.successPolicy) || self.successPolicy.rules.all(r,
                    r.?succeededCount.orValue(0) <= self.?completions.orValue(1))'
                - message: manualSelector needs a selector
                  rule: '!self.?manualSelector.orValue(false) || has(self.selector)'
                - message: extensions.noDelayAfterIgnored needs a podFailurePolicy
                    rule whose action is Ignore
                  rule: '!self.?extensions.noDelayAfterIgnored.orValue(false) || has(self.podFailurePolicy)
                    && self.podFailurePolicy.rules.exists(r, r.action == ''Ignore'')'
                - message: extensions.skipWaitingIndexes needs backoffLimitPerIndex
                  rule: '!self.?extensions.skipWaitingIndexes.orValue(false) || has(self.backoffLimitPerIndex)'
                - message: parallelism must be 0 or at least extensions.minParallelism
                  rule: self.?parallelism.orValue(1) == 0 || self.?parallelism.orValue(1)
                    >= self.?extensions.minParallelism.orValue(0)
              timeZone:
                description: |-
                  TimeZone is the IANA name of the zone in which the schedule is read. The default is UTC,
                  unless the controller gives another.
                minLength: 1
                type: string
            required:
            - schedule
            - task
            type: object
            x-kubernetes-validations:
            - message: extensions.maxConcurrent needs concurrencyPolicy Allow
              rule: self.?extensions.maxConcurrent.orValue(0) == 0 || !(self.?concurrencyPolicy.orValue('Allow')
                in ['Forbid', 'Replace'])
            - message: extensions.queue needs concurrencyPolicy Forbid, or maxConcurrent
              rule: '!self.?extensions.queue.orValue(false) || self.?concurrencyPolicy.orValue(''Allow'')
                == ''Forbid'' || self.?extensions.maxConcurrent.orValue(0) > 0'
            - message: extensions.catchUp cannot go with concurrencyPolicy Replace
              rule: self.?extensions.catchUp.orValue(0) <= 1 || self.?concurrencyPolicy.orValue('Allow')
                != 'Replace'
            - message: extensions.catchUp needs queue when it is more than may run
                at once
              rule: self.?extensions.catchUp.orValue(0) <= 1 || self.?extensions.queue.orValue(false)
                || self.?concurrencyPolicy.orValue('Allow') != 'Forbid' && (self.?extensions.maxConcurrent.orValue(0)
                == 0 || self.extensions.catchUp <= self.extensions.maxConcurrent)
          status:
            description: CronStatus is the status of a schedule in a custom resource.
            properties:
              active:
                description: Active lists, by name, the runs seen that have not ended
                  and are to go on.
                items:
                  description: RunRef refers to a run. In batch/v1 it has more fields,
                    which a manifest may keep.
                  properties:
                    name:
                      type: string
                    uid:
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: |-
                  Conditions are Ready, which says whether ticks run, and Skipped, which tells of
                  the latest ticks that did not.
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
              consecutiveFailures:
                description: |-
                  ConsecutiveFailures counts the CronJob's own runs that have failed since one succeeded or a
                  pause ended.
                format: int64
                type: integer
              lastFailureTime:
                description: LastFailureTime is the latest time at which one of the
                  CronJob's own runs failed.
                format: date-time
                type: string
              lastScheduleTime:
                description: LastScheduleTime is the latest tick for which a run was
                  planned, requested runs aside.
                format: date-time
                type: string
              lastSuccessfulTime:
                description: LastSuccessfulTime is the latest time at which a run
                  succeeded.
                format: date-time
                type: string
              ledger:
                description: Ledger is the planner's own memory.
                type: string
              nextScheduleTime:
                description: |-
                  NextScheduleTime is when the next tick comes due, jitter included. It is unset if there is
                  none, and while the CronJob is suspended or paused.
                format: date-time
                type: string
              paused:
                description: Paused says why the CronJob has stopped itself. It is
                  empty if it has not.
                type: string
              running:
                description: Running is the length of active, which kubectl get cannot
                  count.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be at most 52 characters, which leaves room in the
            names of its Tasks
          rule: size(self.metadata.name) <= 52
    served: true
    storage: true
    subresources:
      status: {}
