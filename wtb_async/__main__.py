from wtb_async.commands import main

if __name__ == "__main__":
    main(prog_name="wtb-async")
