# Six Pods, three at a time. They need only sh:
#
#   jobrun run --executor process hello.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: hello
spec:
  completions: 6
  parallelism: 3
  completionMode: Indexed
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: greet
          image: busybox
          command: [sh, -c, 'echo "hello from index $JOB_COMPLETION_INDEX"']
