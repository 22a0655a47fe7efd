"""Steps, and the planner that orders them into phases."""
