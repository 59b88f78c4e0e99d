# Builds and tests ./hello under the lock.
HEAVY ?= heavy-lock --

.PHONY: all inner build test matrix linux darwin windows freebsd

# One hold for a whole sub-build. The + keeps the jobserver of make -j open.
all:
	+$(HEAVY) $(MAKE) inner

inner: build test

# One hold for one line. Under `make all`, these join the outer hold.
build:
	$(HEAVY) go build -o bin/hello ./hello

test:
	$(HEAVY) go test ./hello

# Builds for four platforms, two at a time.
matrix:
	+HEAVY_LOCK_STEPS=2 $(HEAVY) $(MAKE) -j linux darwin windows freebsd

linux darwin windows freebsd:
	GOOS=$@ $(HEAVY) go build -o bin/$@/ ./hello
