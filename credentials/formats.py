"""Tokens that can be told by their look. Each has a prefix that ordinary text lacks."""

FORMATS = {
    "holdgate-token": r"\bholdgate_[0-9a-f]{48}\b",
    "github-token": r"\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,})",
    "gitlab-token": r"\bglpat-[\w-]{20,}",
    "slack-token": r"\b(?:xox[abeprs]|xapp)-\d[\dA-Za-z-]{20,}",
    "slack-webhook": r"hooks\.slack\.com/services/T\w{8,}/B\w{8,}/\w{20,}",
    "aws-key-id": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "google-api-key": r"\bAIza[\w-]{35}\b",
    "google-token": r"\bya29\.[\w-]{40,}",
    "anthropic-key": r"\bsk-ant-[a-z]+\d+-[\w-]{20,}",
    "openai-key": r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{40,})",
    "stripe-key": r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{20,}",
    "npm-token": r"\bnpm_[A-Za-z0-9]{36}\b",
    "pypi-token": r"\bpypi-AgE[\w-]{50,}",
    "hugging-face-token": r"\bhf_[A-Za-z]{34}\b",
    "notion-token": r"\bntn_[A-Za-z0-9]{40,}",
    "linear-key": r"\blin_api_[A-Za-z0-9]{40}\b",
    "sendgrid-key": r"\bSG\.[\w-]{22}\.[\w-]{43}",
    "jwt": r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}",
    "private-key": r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=:,]|\\[rn]|-\w){40,}(?:-----END [A-Z ]*-----)?",
}
