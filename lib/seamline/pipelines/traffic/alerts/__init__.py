"""From hits to alerts, for stored logs and live ones."""
