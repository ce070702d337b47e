#!/bin/sh
# Process 1 of the node's namespaces, started in its folder with the cgroup hierarchies to mount.
# All that a kubelet would change on the machine is first made private or read-only.
set -eux
[ $$ = 1 ]

hostname real-node
mount --bind /dev/null /etc/resolv.conf
for folder in /run /var/lib /var/log; do
    mount -t tmpfs tmpfs $folder
done

umount --recursive /sys/fs/cgroup
mount -t tmpfs tmpfs /sys/fs/cgroup
for hierarchy; do
    mkdir "/sys/fs/cgroup/${hierarchy#name=}"
    mount -t cgroup -o "$hierarchy" cgroup "/sys/fs/cgroup/${hierarchy#name=}"
done

for folder in /proc/sys/vm /proc/sys/kernel; do
    mount --bind -o ro $folder $folder
done
pretend() {
    echo "$2" >"/run/${1##*/}"
    mount --bind -o ro "/run/${1##*/}" "/proc/sys/$1"
}
pretend vm/overcommit_memory 1
pretend vm/panic_on_oom 0
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend kernel/keys/root_maxkeys 1000000
pretend kernel/keys/root_maxbytes 25000000

containerd --config containerd.toml >containerd.log 2>&1 &
until ctr version; do
    kill -0 $!
    sleep 0.2
done
for image in images/*.tar; do
    ctr --namespace k8s.io images import "$image"
done
kubelet --config kubelet.json --kubeconfig ../api/kubeconfig --node-ip "$NODE_IP" 2>&1
