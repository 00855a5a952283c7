from digenic_db.cli import main

main()
