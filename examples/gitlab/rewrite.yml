# Proves the algebraic rules that a Mesa merge request adds or changes. Include this file in the
# pipeline, and set REWRITE_REQUIREMENT to what pip should install, such as git+URL@COMMIT.
rewrite:
  image: python:3.12
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: ["**/*.py", "**/*.h", "**/*.c", "**/*.rw"]
  variables:
    REWRITE_CACHE_DIR: $CI_PROJECT_DIR/.rewrite-cache
    REWRITE_BASELINE: .gitlab-ci/rewrite-baseline.json
  cache:
    key: rewrite
    paths: [.rewrite-cache]
  before_script:
    - pip install "${REWRITE_REQUIREMENT:?set it to what pip should install}"
  script:
    # A pipeline on the merged result also holds what has landed since the branch began.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - git cat-file -e "$base^{commit}" 2>/dev/null || git fetch --quiet --depth 1 origin "$base"
    - mapfile -t tables < <(git grep -l 'AlgebraicPass(' -- '*.py' ':!*/nir_algebraic.py' ':!*/tests/*')
    - if [ -f "$REWRITE_BASELINE" ]; then set -- --baseline "$REWRITE_BASELINE"; else set --; fi
    - rewrite check "${tables[@]}" --since "$base" --repairs --format junit -o rewrite.xml "$@"
  artifacts:
    when: always
    reports:
      junit: rewrite.xml
