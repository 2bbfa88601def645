// Loads an object with ORC's JITLink, and registers what it loaded.

#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;

// In jit.c.
extern "C" void register_and_run(size_t stack_maps, size_t eh_frame, size_t site_table,
                                 size_t function);

struct FindSections : orc::ObjectLinkingLayer::Plugin {
    static constexpr const char *names[] = {".llvm_stackmaps", ".eh_frame", ".note.stackmap"};
    size_t addresses[3] = {};

    void modifyPassConfig(orc::MaterializationResponsibility &, jitlink::LinkGraph &,
                          jitlink::PassConfiguration &passes) override {
        // No code refers to the tables, so JITLink would drop them.
        passes.PrePrunePasses.push_back([](jitlink::LinkGraph &graph) {
            for (const char *name : names)
                if (jitlink::Section *section = graph.findSectionByName(name))
                    for (jitlink::Block *block : section->blocks())
                        graph.addAnonymousSymbol(*block, 0, 0, false, true);
            return Error::success();
        });
        passes.PostFixupPasses.push_back([this](jitlink::LinkGraph &graph) {
            for (int i = 0; i < 3; i++)
                if (jitlink::Section *section = graph.findSectionByName(names[i]))
                    addresses[i] = jitlink::SectionRange(*section).getStart().getValue();
            return Error::success();
        });
    }

    Error notifyFailed(orc::MaterializationResponsibility &) override { return Error::success(); }
    Error notifyRemovingResources(orc::JITDylib &, orc::ResourceKey) override {
        return Error::success();
    }
    void notifyTransferringResources(orc::JITDylib &, orc::ResourceKey, orc::ResourceKey) override {}
};

// The arguments are an object and its function.
int main(int, char **arguments) {
    ExitOnError check;
    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
    auto jit = check(orc::LLJITBuilder().create());
    auto found = std::make_shared<FindSections>();
    cast<orc::ObjectLinkingLayer>(jit->getObjLinkingLayer()).addPlugin(found);
    check(jit->addObjectFile(check(errorOrToExpected(MemoryBuffer::getFile(arguments[1])))));
    size_t function = check(jit->lookup(arguments[2])).getValue();
    register_and_run(found->addresses[0], found->addresses[1], found->addresses[2], function);
}
