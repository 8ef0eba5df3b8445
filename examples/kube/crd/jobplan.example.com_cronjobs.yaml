---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: cronjobs.jobplan.example.com
spec:
  group: jobplan.example.com
  names:
    kind: CronJob
    listKind: CronJobList
    plural: cronjobs
    shortNames:
    - jcj
    singular: cronjob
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
        description: CronJob is a batch/v1 CronJob that jobplan's controller runs,
          and that has extensions.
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
            description: CronJobSpec is every setting of a CronJob, and the Job to
              start.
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
              jobTemplate:
                description: |-
                  JobTemplate is as in batch/v1. The controller checks it, because a schema would refuse
                  templates that batch/v1 takes, such as one with "cpu: 0.5".
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
              timeZone:
                description: |-
                  TimeZone is the IANA name of the zone in which the schedule is read. The default is UTC,
                  unless the controller gives another.
                minLength: 1
                type: string
            required:
            - jobTemplate
            - schedule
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
            names of its Jobs
          rule: size(self.metadata.name) <= 52
    served: true
    storage: true
    subresources:
      status: {}
