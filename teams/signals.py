from django.dispatch import Signal

# Sent inside the transaction, with the saved `user`.
kubernetes_name_changed = Signal()
