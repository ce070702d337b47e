from django.dispatch import Signal

# Sent by a drain before its first eviction, with the `job_ids` that it will hit. A receiver that
# raises a `Refusal` stops it.
about_to_evict = Signal()

# Sent by the watcher inside its transaction, with the `node_names` whose DRA objects or topology
# changed.
attachments_changed = Signal()

# Sent after each poll that Prometheus answered, with all `nodes` and their new readings.
measured = Signal()
