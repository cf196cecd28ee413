#!/bin/bash
cd /app && git -c safe.directory=/app apply --verbose /solution/patch.diff
