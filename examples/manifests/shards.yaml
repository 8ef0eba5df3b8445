# Eight shards, each with retries of its own. Shard 2 fails once and shard 5 hangs once;
# both then succeed. It takes about five seconds:
#
#   jobrun run --executor process shards.yaml
#   jobrun run --pods 1s,1s,0s:1,1s,1s,1s,1m,1s shards.yaml   # much the same, simulated
apiVersion: batch/v1
kind: Job
metadata:
  name: shards
  annotations:
    # Retry after 1 s, 2 s, 4 s... and stop any attempt that runs for 3 s.
    jobplan/extensions: |
      {"backoff": {"baseSeconds": 1, "capSeconds": 30}, "runTimeoutSeconds": 3}
spec:
  completions: 8
  parallelism: 4
  completionMode: Indexed
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
      - action: FailIndex # bad data is not worth a retry
        onExitCodes: {operator: In, values: [65]}
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: work
          image: busybox
          env:
            - name: FAILURES
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-index-failure-count']
          command:
            - sh
            - -c
            - |
              case "$JOB_COMPLETION_INDEX/$FAILURES" in
                2/0) echo "connection refused"; exit 1 ;;
                5/0) echo "waiting for a lock"; sleep 60 ;;
              esac
              sleep 1
              echo "shard $JOB_COMPLETION_INDEX is done"
