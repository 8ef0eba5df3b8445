# The controller's account, and all that it may do.
apiVersion: v1
kind: Namespace
metadata:
  name: jobplan
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: controller, namespace: jobplan}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: jobplan}
rules:
- {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch]}
- {apiGroups: [jobplan.example.com], resources: [cronjobs], verbs: [get, list, watch]}
# Only CronJobs need this line.
- {apiGroups: [batch], resources: [jobs], verbs: [create, patch, delete]}
# Where the API server enforces it, blockOwnerDeletion needs the finalizers subresource.
- {apiGroups: [batch], resources: [jobs/status, jobs/finalizers], verbs: [update]}
- {apiGroups: [jobplan.example.com], resources: [cronjobs/status, cronjobs/finalizers], verbs: [update]}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
# An owner on hold gives up its children if its namespace is being deleted.
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: jobplan}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jobplan}
subjects:
- {kind: ServiceAccount, name: controller, namespace: jobplan}
---
# The right to create cannot be limited to one name, so the Lease is made here.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: jobplan, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: jobplan, namespace: kube-system}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [jobplan], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: jobplan, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: jobplan}
subjects:
- {kind: ServiceAccount, name: controller, namespace: jobplan}
