"""Report mode as users meet it. The loops enter what they find in the runtime's ledger."""
