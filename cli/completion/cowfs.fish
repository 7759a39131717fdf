# Completion for fish. `cowfs __complete` knows the words; fish quotes them.

function __cowfs_complete
    set -l typed (commandline --cut-at-cursor --current-token)
    set -l words (commandline --cut-at-cursor --current-process --tokenize)
    set -l word (string unescape -- "$typed")
    set -l lines (cowfs __complete $words[2..] "$word" 2>/dev/null)

    switch "$lines[1]"
        case files
            set -l option (string match --regex -- '^--[^=]*=' "$typed"; or echo)
            set -l path (string replace -- "$option" '' "$typed")
            string join \n -- $option(__fish_complete_path "$path")
        case directories
            __fish_complete_directories "$typed"
        case commands
            __fish_complete_command
        case words
            string join \n -- $lines[2..]
    end
end

complete --command cowfs --no-files --arguments '(__cowfs_complete)'
