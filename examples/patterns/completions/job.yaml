apiVersion: batch/v1
kind: Job
metadata:
  name: peel
spec:
  parallelism: 2 # the program sets completions
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: worker
        image: busybox
        command:
        - sh
        - -c
        - |
          # Do one item, and exit.
          for file in todo/*; do
            mv "$file" taken 2>/dev/null || continue
            echo "peeled $(cat "taken/${file#todo/}")"
            exit 0
          done
          exit 1
