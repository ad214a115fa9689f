"""`autoimprove k8s`: what manifests request, and whether they roll out in a throwaway namespace."""
