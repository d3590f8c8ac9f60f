#!/bin/sh
# An Agent in shell. The message comes on stdin, and stdout is the reply.
set -eu

tr -s '[:space:]' '\n' | grep . | sort | uniq -c | sort -rn > words.txt
turnlog deliver words.txt > /dev/null
echo "I counted $(grep -c . words.txt) different words. They are in words.txt."
