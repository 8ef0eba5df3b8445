apiVersion: jobplan.example.com/v1
kind: Task
metadata: {name: resize}
spec: {parallelism: 3, completions: 10, command: [echo, done]}
---
apiVersion: jobplan.example.com/v1
kind: CronTask
metadata: {name: often}
spec:
  schedule: "@every 2s"
  task: {command: [echo, done]}
