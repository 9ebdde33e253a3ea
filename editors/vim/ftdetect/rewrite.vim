autocmd BufNewFile,BufRead *.rw setlocal filetype=rewrite
