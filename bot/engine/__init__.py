"""The only loop: it plans, hands probes to runners, answers look-ups, and stores what comes back."""
