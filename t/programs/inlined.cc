// Optimised, this has containers, lambdas and a local class inlined many levels deep.
#include <algorithm>
#include <map>
#include <string>
#include <vector>
#ifdef LARGE
#include <regex>
#endif

int main(int argc, char **argv)
{
	struct by_length {
		bool operator()(const std::string &a, const std::string &b) const { return a.size() < b.size(); }
	};
	std::vector<std::string> words(argv, argv + argc);
	std::map<std::string, int> counts;

	std::sort(words.begin(), words.end(), by_length());
	std::for_each(words.begin(), words.end(), [&](const std::string &word) { counts[word]++; });
#ifdef LARGE
	counts["matches"] = std::regex_search(words.back(), std::regex(words.front()));
#endif
	return counts.size();
}
