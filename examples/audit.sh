#!/bin/sh
# Runs one prompt from a file of requests, then prints its answer and the store's approval receipts.
# Usage: audit.sh PROFILE PROMPT
set -eu

# `sessionId` may be left out, since the connection makes only one session.
jq -nc --arg profile "$1" --arg text "$2" '
  {id: "create", method: "agent/create_session", params: {profileId: $profile, approvals: "allow"}},
  {id: "prompt", method: "agent/prompt", params: {text: $text}},
  {id: "state", method: "agent/wait"},
  {id: "receipts", method: "kernel/list_projection", params: {projection: "receipt", where: {action: "approval"}}}
  | .jsonrpc = "2.0"' |
  roundhouse serve --sequential |
  jq -rn 'inputs |
    if .error then .error.message + "\n" | halt_error(1)
    elif .id == "state" then .result.lastRun | if .error then .error.message + "\n" | halt_error(1) else .text end
    elif .id == "receipts" then .result.records[].receipt | [.ts, .to, .actor.kind, .observed_basis] | @tsv
    else empty end'
