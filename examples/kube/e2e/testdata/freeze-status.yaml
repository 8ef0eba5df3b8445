# Denies every write to a Job's status in a namespace that is labelled frozen=status.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: freeze-status}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {frozen: status}}
    resourceRules:
    - {apiGroups: [batch], apiVersions: [v1], operations: [UPDATE], resources: [jobs/status]}
  validations:
  - {expression: "false", reason: Forbidden}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: freeze-status}
spec: {policyName: freeze-status, validationActions: [Deny]}
