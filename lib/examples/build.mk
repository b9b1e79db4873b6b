# SPDX-License-Identifier: MIT

SEES_lib/examples := lib/include
$(foreach name,server scan,$(eval all: $(B)/bin/example-$(name)) \
	$(call program,$(B)/bin/example-$(name),lib/examples/$(name).c,,$(LIBWATTR)))

demo:
	@$(call install_deps,$(VM_DEPS))
	+@$(SUBMAKE) $(B)/bin/example-server $(B)/bin/wattrctl module-$(KERNEL)
	@BUILD=$(abspath $(B)) tests/vm/run --kernel $(KERNEL) -- lib/examples/demo.sh

.PHONY: demo
