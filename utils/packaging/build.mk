# SPDX-License-Identifier: GPL-2.0-or-later

UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
DKMSDIR ?= /usr/src/wattr-$(VERSION)

$(call installs,644,utils/packaging/wattr.rules,$(UDEVDIR)/60-wattr.rules)
$(call installs,644,utils/packaging/wattr.sysusers,$(PREFIX)/lib/sysusers.d/wattr.conf)

# udev, systemd and ld.so look under no other prefix.
LIVE_SYSTEM := $(if $(DESTDIR),,$(filter /usr /usr/local,$(PREFIX)))

install:
	$(if $(LIVE_SYSTEM),$(Q)utils/packaging/update-system installed)

# $(call prune,DIRECTORIES): removes those that hold no file.
prune = for directory in $(1); do \
	[ ! -d "$(DESTDIR)$$directory" ] || find "$(DESTDIR)$$directory" -type d -empty -delete; done

uninstall:
	$(Q)$(call prune,$(addsuffix /wattr,$(INCLUDEDIR) $(DATADIR) $(RUBY_LIBDIR) $(RUBY_ARCHDIR)))
	$(if $(LIVE_SYSTEM),$(Q)utils/packaging/update-system uninstalled)

DKMS_FILES = $(patsubst kmod/%,%,$(filter kmod/%,$(KMOD_SOURCES)))

install-dkms:
	$(call say,INSTALL,$(DKMSDIR))
	$(Q)for file in $(DKMS_FILES); do \
		install -D -m 644 kmod/$$file '$(DESTDIR)$(DKMSDIR)'/$$file || exit; done
	$(Q)sed 's|#MODULE_VERSION#|$(VERSION)|' utils/packaging/dkms.conf \
		>'$(DESTDIR)$(DKMSDIR)/dkms.conf'

uninstall-dkms:
	$(Q)rm -f $(addprefix '$(DESTDIR)$(DKMSDIR)'/,dkms.conf $(DKMS_FILES))
	$(Q)$(call prune,$(DKMSDIR))

TARBALL := $(B)/wattr-$(VERSION).tar.gz

# In a checkout, what git tracks.  An unpacked tarball has only its own files, and build/.
list_sources = if [ -e .git ]; then git ls-files -z; \
	else find . \( -path ./build -o -samefile $(B) \) -prune -o ! -type d -printf '%P\0'; fi
source_date = $${SOURCE_DATE_EPOCH:-$$([ -e .git ] && git log -1 --format=%ct || stat -c %Y Makefile)}

dist: $(TARBALL)
$(TARBALL): FORCE
	$(call say,TAR,$@)
	@mkdir -p $(@D)
	$(Q){ $(list_sources); } >$@.list && LC_ALL=C sort -z $@.list | \
		tar -c -f $@ -I 'gzip -n' --null -T - --transform 's|^|wattr-$(VERSION)/|S' \
		--owner=0 --group=0 --numeric-owner --mode=u+w,go-w,a+rX --mtime=@$(source_date)
	@rm $@.list

DEB_DEPS := build-essential debhelper dh-dkms dh-python
DEB_TREE := $(B)/deb/wattr-$(VERSION)
comma := ,

deb: $(TARBALL)
	@$(call install_deps,$(DEB_DEPS))
	@[ "$$(dpkg-parsechangelog -l utils/packaging/debian/changelog -S Version)" = $(VERSION) ] || \
		{ echo 'Add $(VERSION) to utils/packaging/debian/changelog.' >&2; exit 1; }
	$(call say,DEB,$(B)/deb)
	$(Q)rm -rf $(B)/deb && mkdir $(B)/deb && tar -x -f $< -C $(B)/deb
	$(Q)cp -R $(DEB_TREE)/utils/packaging/debian $(DEB_TREE)
	$(Q)sed -i 's|^Build-Depends:.*|&$(foreach name,$(sort $(BUILD_DEPS)),$(comma) $(name))|' \
		$(DEB_TREE)/debian/control
	$(Q)utils/packaging/add-postgresql $(DEB_TREE)/debian $(PG_CONFIG)
	$(Q)(cd $(DEB_TREE) && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign) \
		>$(B)/deb/build.log 2>&1 || { tail -n 30 $(B)/deb/build.log >&2; exit 1; }
	$(Q)rm -rf $(DEB_TREE)
	@ls $(B)/deb/*.deb

SLOW_DEPS += $(DEB_DEPS) crun curl dkms git jq lintian man-db musl-tools openssl systemd udev

.PHONY: deb dist install-dkms uninstall-dkms
