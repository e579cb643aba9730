# The .deb and the .rpm. release/build sets the variables, and runs nfpm in a directory that holds the files.
name: dbdyno
arch: ${PACKAGE_ARCH}
version: ${PACKAGE_VERSION}
version_schema: none
maintainer: The dbdyno authors
license: Apache-2.0
section: database
priority: optional
description: |-
  Dynamometer for OLTP databases
  Loads and runs sysbench's workloads and one derived from TPC-C, checks the data,
  and says whether the number can be trusted and what limited it.

contents:
  - src: dbdyno
    dst: /usr/bin/dbdyno
  - src: manual
    dst: /usr/share/doc/dbdyno
    type: tree
  - src: copyright
    dst: /usr/share/doc/dbdyno/copyright
    packager: deb
  - src: ../../completions/dbdyno.bash
    dst: /usr/share/bash-completion/completions/dbdyno
  - src: ../../completions/dbdyno.fish
    dst: /usr/share/fish/vendor_completions.d/dbdyno.fish
  # The two families differ in zsh's directory.
  - src: ../../completions/dbdyno.zsh
    dst: /usr/share/zsh/vendor-completions/_dbdyno
    packager: deb
  - src: ../../completions/dbdyno.zsh
    dst: /usr/share/zsh/site-functions/_dbdyno
    packager: rpm

deb:
  compression: gzip
rpm:
  compression: gzip
  buildhost: dbdyno
