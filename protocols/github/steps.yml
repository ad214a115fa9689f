{% macro checkout() %}
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
{% if submodules %}
          submodules: recursive
{% endif %}
{% if lfs %}
          lfs: true
{% endif %}
          # Otherwise the token stays on disk, where the code under test could read it.
          persist-credentials: false
{% endmacro %}
{% macro sandbox() %}
      - name: Make the sandbox work
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq -y bubblewrap
          # Ubuntu's AppArmor rules deny the user namespaces that bubblewrap needs.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
{% endmacro %}
{% macro install() %}
      - name: Install autoimprove
        env:
          SOURCE: {{ source | tojson if source else expression("vars.AUTOIMPROVE_SOURCE") }}
        run: pipx install "${SOURCE:?Set the repository variable AUTOIMPROVE_SOURCE to git+URL@COMMIT}"
{% endmacro %}
{% macro toolchain() %}
      # Add steps here for whatever improve.md's commands need that the runner lacks.
{% endmacro %}
{% macro defaults() %}
    defaults:
      run:
        shell: bash
        working-directory: {{ folder | tojson }}
{% endmacro %}
