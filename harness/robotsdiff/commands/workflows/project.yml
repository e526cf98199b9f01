- name: Install this project
  run: |
    <<INSTALL>>
