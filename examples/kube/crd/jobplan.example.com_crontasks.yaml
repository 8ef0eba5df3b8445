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
  - name: v1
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
                        type: string
                      request:
                        description: |-
                          Request numbers the backfill. It is taken up once, when the number is higher than any before,
                          and in place of any that is under way.
                        format: int64
                        type: integer
                      to:
                        description: To is cut back to the time at which the request
                          is taken up.
                        format: date-time
                        type: string
                    required:
                    - from
                    - request
                    - to
                    type: object
                  catchUp:
                    description: |-
                      CatchUp is how many ticks may be waiting to run, be they missed or queued. They run in order,
                      and beyond this number the oldest are dropped. The default is 1: the latest only.
                    format: int32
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
                    type: integer
                  missedStartLimit:
                    description: |-
                      MissedStartLimit is how many ticks, found due at once, are too many. The default is 100. With
                      catchUp there is no limit unless this or onMissedStartLimit is set.
                    format: int32
                    type: integer
                  notAfter:
                    description: NotAfter is the latest time that can be a tick.
                    format: date-time
                    type: string
                  notBefore:
                    description: |-
                      NotBefore is the earliest time that can be a tick. With catchUp, the ticks since then are due
                      even if they came before the CronJob was created.
                    format: date-time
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
                    type: integer
                  pauseAfterSuccesses:
                    description: |-
                      PauseAfterSuccesses pauses the CronJob when this many of its runs have succeeded since it was
                      set, or since the last such pause.
                    format: int32
                    type: integer
                  phase:
                    description: |-
                      Phase is a time from which @every counts, both forwards and backwards. The default is
                      notBefore, or else the CronJob's creation.
                    format: date-time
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
                    type: integer
                type: object
              failedJobsHistoryLimit:
                default: 1
                description: |-
                  FailedJobsHistoryLimit is how many runs that failed are kept. New sets it to 1 if it is unset;
                  a stored CronJob without it keeps all.
                format: int32
                type: integer
              schedule:
                description: |-
                  Schedule is a cron expression, or a macro such as @daily or "@every 90s". It has five fields,
                  unless the extensions give a dialect.
                type: string
              startingDeadlineSeconds:
                description: |-
                  StartingDeadlineSeconds is how late a run may start: a tick of this age is dropped, and does
                  not count as a missed start. With 0 no tick runs, and plans say so. The default is no deadline.
                format: int64
                type: integer
              successfulJobsHistoryLimit:
                default: 3
                description: |-
                  SuccessfulJobsHistoryLimit is how many runs that succeeded are kept. New sets it to 3 if it is
                  unset; a stored CronJob without it keeps all.
                format: int32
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
                            description: 'CapSeconds is the longest delay: 600, or
                              the base if that is more.'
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
                        description: Indexes limits an Indexed Job to some of its
                          indexes, as in "1,4-6".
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
                        description: Stop ends the Job, unless its work has decided
                          it already.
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
                            description: Reason is one word of letters and digits,
                              such as Cancelled. The default is Stopped.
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
                    description: ManagedBy names the controller that is to run the
                      Job.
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
                    type: integer
                  parallelism:
                    description: Parallelism is the most Pods that run at once. The
                      default is 1.
                    format: int32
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
                                    type: integer
                                  type: array
                              required:
                              - operator
                              - values
                              type: object
                            onPodConditions:
                              description: OnPodConditions matches a Pod that has
                                any of these conditions.
                              items:
                                description: PodCondition is a condition of a Pod,
                                  or the pattern for one in a FailureRule.
                                properties:
                                  status:
                                    description: Status is True if it is left empty.
                                    type: string
                                  type:
                                    description: PodConditionType names a condition
                                      of a Pod. Any name will do.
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
                              type: integer
                            succeededIndexes:
                              description: SucceededIndexes are the indexes to look
                                at. The default is all.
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
                    description: TTLSecondsAfterFinished is how long a finished Job
                      is kept.
                    format: int32
                    type: integer
                required:
                - command
                type: object
              timeZone:
                description: |-
                  TimeZone is the IANA name of the zone in which the schedule is read. The default is UTC,
                  unless the controller gives another.
                type: string
            required:
            - schedule
            - task
            type: object
          status:
            description: |-
              Status is all that has to be remembered of a CronJob. It has the JSON names of batch/v1, and comes
              back from JSON with nothing lost. Its times are whole seconds in UTC. Compare with Equal.

              The fields that batch/v1 lacks only show what the ledger holds. A caller need not store them.
            properties:
              active:
                description: Active lists, by name, the runs seen that have not ended
                  and are to go on.
                items:
                  description: RunRef refers to a run.
                  properties:
                    name:
                      type: string
                    uid:
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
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
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
