# Copy this file to .github/workflows/, and review-contracts to the top of the repository.
# Set the variables KAFKA_CONTRACTS_SOURCE (the git URL of kafka-contracts) and SCHEMA_REGISTRY_URL,
# and the secret SCHEMA_REGISTRY_USER_INFO (user:password).
# Make `review` a required check, and let CODEOWNERS say who approves the contracts folder.
name: contracts

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  push:
    branches: [main]
    paths: ["contracts/**"]

permissions:
  contents: read

jobs:
  review:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - run: cargo install --locked --git "${{ vars.KAFKA_CONTRACTS_SOURCE }}" kafka-contracts-cli
      - run: ./review-contracts "origin/$GITHUB_BASE_REF" contracts | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash
        env:
          ALLOW_BREAKING: ${{ contains(github.event.pull_request.labels.*.name, 'breaking-change') }}

  publish:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    concurrency: publish-contracts
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - run: cargo install --locked --git "${{ vars.KAFKA_CONTRACTS_SOURCE }}" kafka-contracts-cli
      # The review has approved the breaking changes since the commit before, and no others.
      - run: |
          mkdir -p "$RUNNER_TEMP/before/contracts"
          if git cat-file -e "$BEFORE^{commit}"; then git archive "$BEFORE" | tar -x -C "$RUNNER_TEMP/before"; fi
          kafka-contracts publish --reviewed-against "$RUNNER_TEMP/before/contracts" contracts
        env:
          BEFORE: ${{ github.event.before }}
          KAFKA_CONTRACTS_SCHEMA_REGISTRY_URL: ${{ vars.SCHEMA_REGISTRY_URL }}
          KAFKA_CONTRACTS_BASIC_AUTH_CREDENTIALS_SOURCE: USER_INFO
          KAFKA_CONTRACTS_BASIC_AUTH_USER_INFO: ${{ secrets.SCHEMA_REGISTRY_USER_INFO }}
