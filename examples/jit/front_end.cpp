#include "front_end.h"

#include <llvm-c/Core.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "check.h"
#include "heap.h"

using namespace llvm;

namespace {

class FrontEnd {
  public:
    FrontEnd(const stackmap_llvm_compiler *compiler, Module &module)
        : module(module), builder(module.getContext()), word(builder.getInt64Ty()) {
        check(stackmap_llvm_emitter_new(compiler, wrap(&module), &emitter));
        LLVMTypeRef type;
        check(stackmap_llvm_emitter_reference_type(emitter, &type));
        reference = unwrap(type);
        nil = Constant::getNullValue(reference);

        FunctionType *signature = FunctionType::get(reference, {word, reference}, false);
        LLVMValueRef declared;
        check(stackmap_llvm_emitter_runtime_function(emitter, "new_node", wrap(signature), &declared));
        new_node = unwrap<Function>(declared);
    }

    FrontEnd(const FrontEnd &) = delete;
    FrontEnd &operator=(const FrontEnd &) = delete;
    ~FrontEnd() { stackmap_llvm_emitter_free(emitter); }

    Function *define_next() {
        Function *function = start_function("next", reference, reference);
        BasicBlock *at_end = new_block("at_end"), *found = new_block("found");
        Value *field =
            builder.CreateConstGEP1_64(builder.getInt8Ty(), function->getArg(0), offsetof(Node, next));
        Value *next = builder.CreateLoad(reference, field);
        builder.CreateCondBr(builder.CreateIsNull(next), at_end, found);

        builder.SetInsertPoint(at_end);
        Value *error = builder.CreateCall(new_node, {builder.getInt64(end_of_list), nil});
        build(site_of(STACKMAP_LLVM_THROW), error);
        builder.CreateUnreachable();

        builder.SetInsertPoint(found);
        builder.CreateRet(next);
        return function;
    }

    void define_total(Function *next) {
        Function *function = start_function("total", word, word);
        // The compiler makes plain values of these, and finds the references among them.
        Value *list = new_variable(nil), *sum = new_variable(builder.getInt64(0));
        Value *made = new_variable(builder.getInt64(0));
        BasicBlock *grow = new_block("grow"), *add = new_block("add"), *caught = new_block("caught");
        builder.CreateBr(grow);

        builder.SetInsertPoint(grow);
        Value *count = add_to(made, builder.getInt64(1));
        Value *head = builder.CreateCall(new_node, {count, builder.CreateLoad(reference, list)});
        builder.CreateStore(head, list);
        builder.CreateCondBr(builder.CreateICmpULT(count, function->getArg(0)), grow, add);

        builder.SetInsertPoint(add);
        Value *node = builder.CreateLoad(reference, list);
        add_to(sum, get_value(node));
        stackmap_llvm_site call = site_of(STACKMAP_LLVM_CALL);
        call.target = wrap(next);
        call.unwinds_to = wrap(caught);
        builder.CreateStore(build(call, node), list);
        builder.CreateBr(add);

        builder.SetInsertPoint(caught);
        LLVMValueRef error;
        check(stackmap_llvm_emitter_landing_pad(emitter, wrap(&builder), &error));
        builder.CreateRet(add_to(sum, get_value(unwrap(error))));
    }

  private:
    // node.value: an inline cache with room for both shapes.
    Value *get_value(Value *node) {
        stackmap_llvm_site cache = site_of(STACKMAP_LLVM_PATCHPOINT);
        cache.id = ++sites;
        cache.returns = wrap(word);
        cache.holds = STACKMAP_LLVM_HOLDS_LOADS;
        cache.holds_count = 2;
        return build(cache, node);
    }

    static stackmap_llvm_site site_of(stackmap_llvm_site_kind kind) {
        auto site = sized<stackmap_llvm_site>();
        site.kind = kind;
        return site;
    }

    Value *build(stackmap_llvm_site site, Value *argument) {
        LLVMValueRef wrapped = wrap(argument), call;
        site.arguments = &wrapped;
        site.argument_count = 1;
        check(stackmap_llvm_emitter_build(emitter, wrap(&builder), &site, &call));
        return unwrap(call);
    }

    Function *start_function(const char *name, Type *result, Type *parameter) {
        FunctionType *signature = FunctionType::get(result, {parameter}, false);
        Function *function = Function::Create(signature, Function::ExternalLinkage, name, module);
        check(stackmap_llvm_emitter_manage(emitter, wrap(function)));
        builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "entry", function));
        return function;
    }

    BasicBlock *new_block(const char *name) {
        return BasicBlock::Create(module.getContext(), name, builder.GetInsertBlock()->getParent());
    }

    Value *new_variable(Value *initial) {
        Value *variable = builder.CreateAlloca(initial->getType());
        builder.CreateStore(initial, variable);
        return variable;
    }

    Value *add_to(Value *variable, Value *amount) {
        Value *sum = builder.CreateAdd(builder.CreateLoad(word, variable), amount);
        builder.CreateStore(sum, variable);
        return sum;
    }

    Module &module;
    IRBuilder<> builder;
    stackmap_llvm_emitter *emitter = nullptr;
    Type *word, *reference;
    Value *nil;
    Function *new_node;
    uint64_t sites = 0;
};

} // namespace

const stackmap_llvm_object *compile_program(stackmap_llvm_tier tier) {
    auto options = sized<stackmap_llvm_options>();
    options.host_llvm = LLVMGetVersion;
    options.cpu = "native";
    options.tier = tier;
    options.verify_roots = true;
    stackmap_llvm_compiler *compiler;
    check(stackmap_llvm_compiler_new(&options, &compiler));

    LLVMContext context;
    Module module("program", context);
    FrontEnd front_end(compiler, module);
    front_end.define_total(front_end.define_next());

    const stackmap_llvm_object *object;
    check(stackmap_llvm_compiler_compile(compiler, wrap(&module), &object));
    stackmap_llvm_compiler_free(compiler);
    return object;
}
