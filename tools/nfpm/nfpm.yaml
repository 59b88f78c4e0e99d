# The .deb and .rpm packages. Paths start at the top of the repository.
name: heavy-lock
arch: ${ARCH}
version: ${VERSION}
section: devel
maintainer: The heavy-lock authors
description: One lock per machine for heavy commands
license: MIT
contents:
  - {src: dist/stage/heavy-lock, dst: /usr/bin/heavy-lock, file_info: {mode: 0755}}
  - {src: dist/stage/LICENSE, dst: /usr/share/doc/heavy-lock/copyright}
  - {src: dist/stage/man/heavy-lock.1, dst: /usr/share/man/man1/heavy-lock.1}
  - {src: dist/stage/completions/heavy-lock.bash, dst: /usr/share/bash-completion/completions/heavy-lock}
  - {src: dist/stage/completions/heavy-lock.fish, dst: /usr/share/fish/vendor_completions.d/heavy-lock.fish}
  - {src: dist/stage/completions/_heavy-lock, dst: /usr/share/zsh/vendor-completions/_heavy-lock, packager: deb}
  - {src: dist/stage/completions/_heavy-lock, dst: /usr/share/zsh/site-functions/_heavy-lock, packager: rpm}
