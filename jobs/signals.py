from django.dispatch import Signal

# Sent inside the transaction that stored the `transitions`.
transitioned = Signal()
