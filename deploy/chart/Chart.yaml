apiVersion: v2
name: gpudeck
description: The web dashboard for ML jobs and GPU nodes on Kubernetes
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
