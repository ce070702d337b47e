from django.dispatch import Signal

# Sent by the watcher inside its transaction, with the `names` of changed or deleted namespaces.
namespaces_changed = Signal()

# Sent by the watcher inside its transaction, with the `pods` that were saved or deleted. A
# deleted pod has `deleted_at`, and its row is already gone unless it belongs to a job.
pods_changed = Signal()

# Sent by the watcher inside its transaction when pods that came before their job got its id, with
# the `node_names` that they run on.
pods_attached = Signal()

# Sent by the watcher inside its transaction, with the `job_ids` that have new events.
events_changed = Signal()
