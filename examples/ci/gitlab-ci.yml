# Add to .gitlab-ci.yml, and set the CI/CD variable ROLLCAST_GIT to the address that you cloned
# rollcast from. It forecasts rollout.yaml in each merge request, against the same file where the
# branch began.
rollcast:
  image: rust:1.95
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    - cargo install --locked --git "$ROLLCAST_GIT" rollcast
  script:
    - |
      target=$(mktemp -d)
      git archive "$CI_MERGE_REQUEST_DIFF_BASE_SHA" | tar -x -C "$target"
      baseline=
      if [ -f "$target/rollout.yaml" ]; then
        rollcast compare "$target/rollout.yaml" --format json > baseline.json
        baseline=--baseline=baseline.json
      fi
      rollcast check rollout.yaml $baseline --junit rollcast.xml --html rollcast.html
  artifacts:
    when: always
    paths: [rollcast.html]
    reports:
      junit: rollcast.xml
