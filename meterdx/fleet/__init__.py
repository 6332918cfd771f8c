"""What the register and the faults say together: rates, life curves, alerts and forecasts."""
