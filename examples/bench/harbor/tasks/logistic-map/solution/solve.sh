#!/bin/bash
sed -i "s/^STEPS = .*/STEPS = 100_000/" /app/lyapunov.py
