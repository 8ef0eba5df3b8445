# Has kubectl warn of extensions on a batch/v1 CronJob, which only the built-in controller can run.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: jobplan-cronjob-extensions}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [cronjobs]}
  validations:
  - expression: "!has(object.metadata.annotations) || !('jobplan/extensions' in object.metadata.annotations)"
    message: "jobplan/extensions is ignored on a batch/v1 CronJob: change its apiVersion to jobplan.example.com/v1"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: jobplan-cronjob-extensions}
spec: {policyName: jobplan-cronjob-extensions, validationActions: [Warn]}
