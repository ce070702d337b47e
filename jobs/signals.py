from django.dispatch import Signal

# Sent inside the transaction that stored the `transitions`.
transitioned = Signal()

# Sent inside the transaction after which a submitted `job` can no longer be refused: when it joins
# the line, and when its objects exist. A job that has waited is thus sent twice.
accepted = Signal()

# Sent inside the transaction after which the diagnosis of a `job` is no longer provisional.
diagnosed = Signal()

# Sent before the objects of a `job` are removed, or suspended. A `Refusal` prevents it.
about_to_remove = Signal()
about_to_suspend = Signal()
