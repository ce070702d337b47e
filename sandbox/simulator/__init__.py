"""One asyncio process that plays the kubelet, device plugin and exporter of every node."""
