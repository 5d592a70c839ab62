/* GCC's C++ runtime. `type` points to a std::type_info. */
provider libstdcxx {
	probe throw(void *exception, void *type);
	probe rethrow(void *exception, void *type);
	probe catch(void *exception, void *type);
};
